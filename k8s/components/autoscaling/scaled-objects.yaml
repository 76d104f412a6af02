# lagThreshold is the backlog for each pod. Pods beyond the number of partitions would idle. No role goes to zero,
# which would look like an outage.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: docsluice-intake
spec:
  scaleTargetRef: {name: docsluice-intake}
  minReplicaCount: 1
  maxReplicaCount: 6
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: DOCSLUICE_KAFKA
        consumerGroup: docsluice.intake
        topic: docsluice.file-arrived
        lagThreshold: "200"
        offsetResetPolicy: earliest
    - type: kafka
      metadata:
        bootstrapServersFromEnv: DOCSLUICE_KAFKA
        consumerGroup: docsluice.intake
        topic: docsluice.rerun
        lagThreshold: "200"
        offsetResetPolicy: earliest
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: docsluice-slow-lane
spec:
  scaleTargetRef: {name: docsluice-slow-lane}
  minReplicaCount: 1
  maxReplicaCount: 6
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: DOCSLUICE_KAFKA
        consumerGroup: docsluice.slow-lane
        topic: docsluice.slow-lane
        lagThreshold: "2"
        offsetResetPolicy: earliest
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: docsluice-enrich
spec:
  scaleTargetRef: {name: docsluice-enrich}
  minReplicaCount: 1
  maxReplicaCount: 6
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: DOCSLUICE_KAFKA
        consumerGroup: docsluice.enrich
        topic: docsluice.parsed
        lagThreshold: "200"
        offsetResetPolicy: earliest
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: docsluice-publish
spec:
  scaleTargetRef: {name: docsluice-publish}
  minReplicaCount: 1
  maxReplicaCount: 6
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: DOCSLUICE_KAFKA
        consumerGroup: docsluice.publish
        topic: docsluice.outcome
        lagThreshold: "5000"
        offsetResetPolicy: earliest
