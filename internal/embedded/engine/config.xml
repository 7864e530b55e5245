<clickhouse>
    <users_config>users.xml</users_config>
    <timezone>UTC</timezone>
    <!-- The engine shares its machine with the rest of ibscope, and often with much else. -->
    <max_server_memory_usage_to_ram_ratio>0.5</max_server_memory_usage_to_ram_ratio>
    <!-- Otherwise that half is of the memory that is free, and a moment's shortage on the host fails every query. -->
    <memory_worker_dynamic_hard_limit>0</memory_worker_dynamic_hard_limit>
    <mark_cache_size>33554432</mark_cache_size>
    <background_pool_size>4</background_pool_size>
    <background_merges_mutations_concurrency_ratio>8</background_merges_mutations_concurrency_ratio>
    <merge_tree>
        <old_parts_lifetime>60</old_parts_lifetime>
        <!-- Otherwise a table looks for parts to delete as seldom as every five minutes, and a small disk holds them meanwhile. -->
        <cleanup_delay_period>5</cleanup_delay_period>
        <max_cleanup_delay_period>10</max_cleanup_delay_period>
        <cleanup_delay_period_random_add>1</cleanup_delay_period_random_add>
        <!-- Merging column by column keeps a merge's memory from growing with its parts. -->
        <vertical_merge_algorithm_min_rows_to_activate>16384</vertical_merge_algorithm_min_rows_to_activate>
    </merge_tree>
    {{.Server}}
</clickhouse>
