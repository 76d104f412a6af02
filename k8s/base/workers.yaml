# every-pod.yaml and every-worker.yaml add what these share. None sets `replicas`, which is an autoscaler's to set.
#
# A container's memory limit stands above the caps of its reader processes, two here, and a reader and Tesseract in the
# slow lane. Otherwise a file that needs too much would end one pod after another, instead of being refused.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: docsluice-intake
  labels: {app.kubernetes.io/component: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: worker, role: intake}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker, role: intake}
    spec:
      containers:
        - name: docsluice
          args: [worker, --role, intake]
          resources:
            requests: {cpu: 1, memory: 1Gi}
            limits: {cpu: 2, memory: 9Gi}
          volumeMounts:
            - {name: documents, mountPath: /srv/documents, readOnly: true}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 64Mi}}
        - {name: documents, persistentVolumeClaim: {claimName: docsluice-documents, readOnly: true}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: docsluice-slow-lane
  labels: {app.kubernetes.io/component: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: worker, role: slow-lane}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker, role: slow-lane}
    spec:
      containers:
        - name: docsluice
          args: [worker, --role, slow-lane]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: 2, memory: 9Gi}
          volumeMounts:
            - {name: documents, mountPath: /srv/documents, readOnly: true}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 64Mi}}
        - {name: documents, persistentVolumeClaim: {claimName: docsluice-documents, readOnly: true}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: docsluice-enrich
  labels: {app.kubernetes.io/component: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: worker, role: enrich}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker, role: enrich}
    spec:
      containers:
        - name: docsluice
          args: [worker, --role, enrich]
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {cpu: 1, memory: 2Gi}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 64Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: docsluice-publish
  labels: {app.kubernetes.io/component: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: worker, role: publish}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker, role: publish}
    spec:
      containers:
        - name: docsluice
          args: [worker, --role, publish]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {cpu: 1, memory: 2Gi}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 64Mi}}
---
# The volume spares a restart from reading the whole changelog. Losing it loses nothing.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: docsluice-completeness
  labels: {app.kubernetes.io/component: worker}
spec:
  serviceName: docsluice-workers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/component: worker, role: completeness}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker, role: completeness}
    spec:
      securityContext: {fsGroup: 10001}
      containers:
        - name: docsluice
          args: [worker, --role, completeness]
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {cpu: 1, memory: 2Gi}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: docsluice-workers
  labels: {app.kubernetes.io/component: worker}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: worker}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: docsluice-workers
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # or a Kafka outage would block every node drain
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
