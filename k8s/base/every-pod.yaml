# Patched into the workers and the console. scan.yaml repeats it, as a CronJob keeps its pod at another path.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # The service docsluice-console would otherwise set DOCSLUICE_CONSOLE_PORT to tcp://..., which no command accepts.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: docsluice
          image: docsluice:0.1.2
          envFrom:
            - configMapRef: {name: docsluice}
            - secretRef: {name: docsluice, optional: true}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/docsluice}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: tmp, emptyDir: {sizeLimit: 2Gi}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
