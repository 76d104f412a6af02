# Needs no operator. docs/deployment.md says what to supply: the image, two secrets and the volume of documents.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: docsluice
    includeSelectors: true
resources:
  - workers.yaml
  - console.yaml
  - scan.yaml
patches:
  - path: every-pod.yaml
    target:
      kind: Deployment|StatefulSet
  - path: every-worker.yaml
    target:
      kind: Deployment|StatefulSet
      labelSelector: app.kubernetes.io/component=worker
configMapGenerator:
  - name: docsluice
    literals:
      - DOCSLUICE_KAFKA=kafka.docsluice.svc:9092 # in full, as KEDA looks it up from its own namespace
      - DOCSLUICE_OPENSEARCH=https://opensearch.docsluice.svc:9200
      - DOCSLUICE_ALLOW=/srv/documents
      - DOCSLUICE_DATA=/var/lib/docsluice
      # Scale by pods. The memory limits count on this, and on the default DOCSLUICE_READ_MEMORY_MB.
      - DOCSLUICE_JOBS=1
