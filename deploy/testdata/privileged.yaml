receiver: {hostNetwork: true}
fabrics:
  - name: compute
    port: 6343
    poller: {nodeSelector: {infiniband: "true"}, adapter: mlx5_0, routing: adaptive, existingSecret: m-key}
  - name: storage
    port: 6344
    poller: {nodeSelector: {infiniband: "true"}, deviceResource: rdma/hca}
