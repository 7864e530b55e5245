<!-- The pretty form of EXPLAIN spells out an alias at each use. For link_health, that takes all memory. -->
<clickhouse>
    <profiles>
        <default><explain_query_plan_default>legacy</explain_query_plan_default></default>
    </profiles>
</clickhouse>
