kafka: {brokers: ["kafka:9092"]}
clickhouse: {addresses: ["clickhouse:9000"], user: admin, existingSecret: database}
migrate: {partitions: 2}
findings: {webhook: {existingSecret: notices}, env: {IBSCOPE_FINDINGS_EVERY: 10s}}
ui:
  enabled: true
  existingSecret: map
  clickhouse: {user: ibscope_reader, existingSecret: reader}
poller: {env: {IBSCOPE_POLL_EVERY: 500ms}}
hostPoller: {env: {IBSCOPE_POLL_EVERY: 500ms}}
fabrics:
  - name: compute
    port: 6343
    topology: {existingClaim: files, dump: fabric.txt, agents: agents.csv, labels: labels.csv}
  - name: storage
    port: 6344
    poller:
      nodeSelector: {infiniband: "true"}
      routing: adaptive
      existingSecret: m-key
      extraArgs: [--guid2mkey=/site/guid2mkey]
      extraWatchArgs: [--names=/site/names]
      extraVolumes: [{name: files, configMap: {name: site}}]
      extraVolumeMounts: [{name: files, mountPath: /site}]
    hostPoller: {nodeSelector: {infiniband: "true"}}
