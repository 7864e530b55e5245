apiVersion: 1
providers:
  - name: ibscope
    folder: ibscope
    type: file
    options:
      path: /var/lib/grafana/dashboards/ibscope
