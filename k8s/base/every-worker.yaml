apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 45 # on SIGTERM a worker finishes what it has begun, and commits
      containers:
        - name: docsluice
          env:
            - {name: DOCSLUICE_METRICS_HOST, value: 0.0.0.0}
            - {name: DOCSLUICE_METRICS_PORT, value: "9464"}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          # Fails when a role has events and makes no progress. Waiting out an outage is no failure.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          # Passes once the worker is in its consumer group, so a rollout waits for that.
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
