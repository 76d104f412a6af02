apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: docsluice
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: docsluice, app.kubernetes.io/component: worker}
  endpoints:
    - port: metrics
      interval: 15s
      relabelings:
        # The rules and the dashboard take a job for one pipeline, so each namespace needs its own.
        - action: replace
          sourceLabels: [__meta_kubernetes_namespace]
          targetLabel: job
          replacement: $1/docsluice
