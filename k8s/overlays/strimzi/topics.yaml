# The same as a worker would create. Deleting one of these resources deletes its topic.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: docsluice.file-arrived
spec:
  config:
    message.timestamp.type: "LogAppendTime"
    retention.ms: "-1"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: docsluice.rerun
spec:
  config:
    retention.ms: "604800000"
    segment.ms: "86400000"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: docsluice.slow-lane
spec:
  config:
    retention.ms: "604800000"
    segment.ms: "86400000"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: docsluice.parsed
spec:
  config:
    retention.ms: "604800000"
    segment.ms: "86400000"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: docsluice.chunk-result
spec:
  config:
    retention.ms: "604800000"
    segment.ms: "86400000"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: docsluice.outcome
spec:
  config:
    retention.ms: "604800000"
    segment.ms: "86400000"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: docsluice.verdict
spec:
  config:
    retention.ms: "604800000"
    segment.ms: "86400000"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: docsluice.dead-letter
spec:
  config:
    retention.ms: "2592000000"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: docsluice.completeness-changelog
spec:
  config:
    cleanup.policy: "compact"
    segment.ms: "600000"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: docsluice.chunks
spec:
  config:
    cleanup.policy: "compact"
    segment.ms: "86400000"
    max.compaction.lag.ms: "604800000"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: docsluice.records
spec:
  config:
    cleanup.policy: "compact"
    segment.ms: "86400000"
    max.compaction.lag.ms: "604800000"
