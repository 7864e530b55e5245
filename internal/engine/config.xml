<clickhouse>
    <users_config>users.xml</users_config>
    <timezone>UTC</timezone>
    <!-- The engine shares its machine with the rest of ibscope, and often with much else. -->
    <max_server_memory_usage_to_ram_ratio>0.5</max_server_memory_usage_to_ram_ratio>
    <mark_cache_size>134217728</mark_cache_size>
    <merge_tree>
        <old_parts_lifetime>60</old_parts_lifetime>
    </merge_tree>
    {{.Server}}
</clickhouse>
