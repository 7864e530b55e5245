-- revision: 1
-- The first two optimizations take longer on a query of link_health's size than running it does.
-- The third would word every rule's evidence for every port, and not only for those that match.
SETTINGS compile_expressions = 0, optimize_and_compare_chain = 0, query_plan_lift_up_array_join = 0, join_use_nulls = 0
