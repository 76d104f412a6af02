# Adds the topics, for a Strimzi (0.49 or later) cluster named `kafka` with three brokers, in the same namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: docsluice
resources:
  - ../operators
  - topics.yaml
patches:
  - target:
      kind: KafkaTopic
    patch: |
      - {op: add, path: /metadata/labels, value: {strimzi.io/cluster: kafka}}
      - {op: add, path: /spec/partitions, value: 6}
      - {op: add, path: /spec/replicas, value: 3}
      - {op: add, path: /spec/config/min.insync.replicas, value: "2"}
configMapGenerator:
  - name: docsluice
    behavior: merge
    literals:
      - DOCSLUICE_KAFKA=kafka-kafka-bootstrap.docsluice.svc:9092
