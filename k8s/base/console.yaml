apiVersion: apps/v1
kind: Deployment
metadata:
  name: docsluice-console
  labels: {app.kubernetes.io/component: console}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: console}
  template:
    metadata:
      labels: {app.kubernetes.io/component: console}
    spec:
      containers:
        - name: docsluice
          args: [console]
          env:
            - {name: DOCSLUICE_CONSOLE_HOST, value: 0.0.0.0}
            - {name: DOCSLUICE_CONSOLE_PORT, value: "8642"}
            - name: DOCSLUICE_CONSOLE_TOKEN
              valueFrom:
                secretKeyRef: {name: docsluice-console, key: token}
          ports:
            - {name: http, containerPort: 8642}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: 1, memory: 5Gi} # showing an original takes a reader process
          volumeMounts:
            - {name: documents, mountPath: /srv/documents, readOnly: true}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 64Mi}}
        - {name: documents, persistentVolumeClaim: {claimName: docsluice-documents, readOnly: true}}
---
apiVersion: v1
kind: Service
metadata:
  name: docsluice-console
  labels: {app.kubernetes.io/component: console}
spec:
  selector: {app.kubernetes.io/component: console}
  ports:
    - {name: http, port: 8642, targetPort: http}
