<clickhouse>
    <profiles><default/></profiles>
    <quotas><default/></quotas>
    <users>
        <!-- The engine logs itself in as this user, with no password, and so can anyone else here. -->
        <default>
            <password/>
            <networks><ip>127.0.0.1</ip></networks>
            <profile>default</profile>
            <quota>default</quota>
            <grants><query>GRANT SYSTEM LISTEN ON *.*</query></grants>
        </default>
        {{- range .Users}}
        <{{.Name}}>
            <password_sha256_hex>{{sha256 .Password}}</password_sha256_hex>
            <networks><ip>127.0.0.1</ip></networks>
            <profile>default</profile>
            <quota>default</quota>
            {{- with .Grants}}
            <grants>{{range .}}<query>{{.}}</query>{{end}}</grants>
            {{- end}}
        </{{.Name}}>
        {{- end}}
    </users>
</clickhouse>
