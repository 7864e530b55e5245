image:
  # Build deploy/Dockerfile, and push both of its targets here.
  repository: ibscope
  # The chart's appVersion if empty. Pollers use this tag with -tools after it.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

kafka:
  # Required, as host:port.
  brokers: []
  topic: ibscope.samples.v1
  group: ibscope
  # plain, scram-sha-256 or scram-sha-512. It needs a user and a secret.
  sasl: ""
  user: ""
  existingSecret: ""
  passwordKey: password
  tls:
    enabled: false
    # A secret with any of these keys. An empty key is not used.
    existingSecret: ""
    caKey: ca.crt
    certKey: ""
    keyKey: ""

clickhouse:
  # Required: native ports, as host:port. For a cluster, any of its servers.
  addresses: []
  database: ibscope
  # A name in system.clusters, for replicated and distributed tables.
  cluster: ""
  user: ""
  existingSecret: ""
  passwordKey: password
  tls:
    enabled: false
    existingSecret: ""
    caKey: ca.crt
    certKey: ""
    keyKey: ""

logLevel: info

# Each component below also takes:
#   kafka, clickhouse   any of the values above, such as a user of its own
#   env                 further IBSCOPE_* variables, by name
#   nodeSelector, tolerations, affinity, podAnnotations, priorityClassName

migrate:
  # Turn this off if another team runs "ibscope migrate --print" for you.
  enabled: true
  # For a new topic. It is also the most workers that can run.
  partitions: 8
  # For a new topic. -1 is three as far as there are brokers, or their default if that is more.
  replicas: -1
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 256Mi}

receiver:
  replicas: 2
  # Listen on each node's own address. It needs a namespace that allows that.
  hostNetwork: false
  # The networks that may send; all if empty. Pollers in the cluster need the pod network listed.
  allow: []
  service:
    type: LoadBalancer
    annotations: {}
  autoscaling: {enabled: false, maxReplicas: 6, cpuPercent: 70}
  resources:
    requests: {cpu: 250m, memory: 64Mi}
    limits: {memory: 192Mi}

worker:
  replicas: 2
  autoscaling: {enabled: false, maxReplicas: 8, cpuPercent: 70}
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 1Gi}

attribute:
  enabled: true
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}

ui:
  # It needs existingSecret, which has its password, or else behindProxy.
  enabled: false
  replicas: 1
  existingSecret: ""
  passwordKey: password
  behindProxy: false
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

# Each fabric has its own UDP port.
fabrics:
  - name: default
    port: 6343
    # Poll and sweep it from a node that has an InfiniBand port.
    # poller:
    #   nodeSelector: {infiniband: "true"}
    #   deviceResource: rdma/hca   # From a device plugin. Without one, the pod is privileged.
    #   adapter: mlx5_0
    #   routing: adaptive
    #   existingSecret: m-key      # The M_Key, under the key m-key.
    #
    # Read each node's own adapters, as a DaemonSet.
    # hostPoller:
    #   nodeSelector: {infiniband: "true"}
    #   adapter: mlx5_*
    #
    # Load files of any size from a volume, after each install and upgrade.
    # topology:
    #   existingClaim: fabric-files
    #   dump: fabric.txt
    #   agents: agents.csv
    #   names: node-name-map
    #   labels: labels.csv
    #   routes: opensm-lfts.dump
    #   routing: static

# For the pollers and the loads of all fabrics.
poller:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}
hostPoller:
  resources:
    requests: {cpu: 10m, memory: 24Mi}
    limits: {memory: 96Mi}
topology:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

networkPolicy:
  # Lets in only sFlow from receiver.allow, and what the two lists of peers name.
  enabled: false
  metricsFrom: []
  uiFrom: []

serviceMonitor: {enabled: false, labels: {}}
prometheusRule: {enabled: false, labels: {}}
grafanaDashboards:
  # ConfigMaps for Grafana's sidecar.
  enabled: false
  labels: {grafana_dashboard: "1"}
  annotations: {}
