apiVersion: batch/v1
kind: CronJob
metadata:
  name: docsluice-scan
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 600
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 7200 # a scan that hangs on a dead mount must not forbid all later ones
      template:
        metadata:
          labels: {app.kubernetes.io/component: scan}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: docsluice
              image: docsluice:0.1.2
              args: [scan, /srv/documents]
              envFrom:
                - configMapRef: {name: docsluice}
                - secretRef: {name: docsluice, optional: true}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              resources:
                requests: {cpu: 100m, memory: 256Mi}
                limits: {cpu: 1, memory: 2Gi}
              volumeMounts:
                - {name: documents, mountPath: /srv/documents, readOnly: true}
                - {name: data, mountPath: /var/lib/docsluice}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: documents, persistentVolumeClaim: {claimName: docsluice-documents, readOnly: true}}
            - {name: data, emptyDir: {sizeLimit: 64Mi}}
            - {name: tmp, emptyDir: {sizeLimit: 64Mi}}
