apiVersion: 1
providers:
  - name: docsluice
    type: file
    options:
      path: /etc/grafana/dashboards
