# One Prometheus job is one pipeline. Counters are summed over its workers. Gauges take `max`, because several workers
# may report the same figure.
groups:
  - name: docsluice
    rules:
      # Three ways to see files that need publishing: they fail, they wait, or no verdict at all comes back.
      # With `unless`, a missing time of last publish cannot silence it.
      - alert: DocsluiceNothingPublished
        expr: |
          (
            sum by (job) (increase(docsluice_documents_total{verdict=~"unreadable|fallback|held"}[30m])) >= 3
            or
            (
              max by (job) (docsluice_documents_now{state="pending"}) >= 3
              and max by (job) (time() - (docsluice_oldest_pending_timestamp_seconds > 0)) > 5 * 60
            )
            or
            (
              sum by (job) (increase(docsluice_files_arrived_total[30m])) >= 3
              unless sum by (job) (increase(docsluice_documents_total[30m])) > 0
            )
          )
          unless time() - max by (job) (max_over_time(docsluice_last_publish_timestamp_seconds[30m])) < 30 * 60
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: New or changed files have arrived, and nothing has been published for 30 minutes.
          runbook: docs/runbook.md#docsluicenothingpublished

      - alert: DocsluiceNothingPublishedForDays
        expr: |
          time() - (max by (job) (docsluice_last_publish_timestamp_seconds) > 0) > 3 * 86400
          or
          (
            max by (job) (docsluice_last_publish_timestamp_seconds) == 0
            and max by (job) (last_over_time(docsluice_last_publish_timestamp_seconds[1d] offset 3d)) == 0
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Nothing has been published for three days.
          runbook: docs/runbook.md#docsluicenothingpublishedfordays

      - alert: DocsluiceUnreadableRate
        expr: |
          (sum by (job) (increase(docsluice_documents_total{verdict="unreadable"}[1h])) >= 5)
          / sum by (job) (increase(docsluice_documents_total{verdict=~"published|unreadable|fallback|held"}[1h]))
          > 0.2
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Over 20% of the last hour's new or changed files are unreadable.
          runbook: docs/runbook.md#docsluiceunreadablerate

      - alert: DocsluiceFallbackRate
        expr: |
          (sum by (job) (increase(docsluice_documents_total{verdict="fallback"}[1h])) >= 5)
          / sum by (job) (increase(docsluice_documents_total{verdict=~"published|unreadable|fallback|held"}[1h]))
          > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Over 10% of the last hour's revisions fell back to what was there before.
          runbook: docs/runbook.md#docsluicefallbackrate

      - alert: DocsluiceChunksWithoutDocuments
        expr: |
          sum by (job) (increase(docsluice_chunks_total{result="succeeded"}[30m])) >= 100
          unless
          (
            sum by (job) (increase(docsluice_documents_total{verdict="published"}[30m]))
            / sum by (job) (increase(docsluice_documents_total{verdict=~"published|fallback|held"}[30m]))
            >= 0.5
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Chunks succeed, but fewer than half of the readable documents are published.
          runbook: docs/runbook.md#docsluicechunkswithoutdocuments

      # A rejected document is held too, but waits for nobody.
      - alert: DocsluiceHoldQueueGrowing
        expr: |
          sum by (job) (max by (job, reason) (docsluice_documents_now{state="held", reason!="rejected"}))
          - min_over_time(
            sum by (job) (max by (job, reason) (docsluice_documents_now{state="held", reason!="rejected"}))[1d:1m]
          )
          >= 10
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The queue of documents that wait for a person has grown by ten or more within a day.
          runbook: docs/runbook.md#docsluiceholdqueuegrowing

      - alert: DocsluiceDocumentStuck
        expr: max by (job) (time() - (docsluice_oldest_pending_timestamp_seconds > 0)) > 60 * 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A document has been pending for over an hour.
          runbook: docs/runbook.md#docsluicedocumentstuck

      - alert: DocsluiceConsumerLag
        expr: |
          max by (job, role) (docsluice_consumer_lag) > 1000
          unless max by (job, role) (docsluice_consumer_lag) < max by (job, role) (docsluice_consumer_lag offset 15m)
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: The role {{ $labels.role }} is over 1,000 events behind, and not catching up.
          runbook: docs/runbook.md#docsluiceconsumerlag

      # `increase` cannot see a count that a new worker made before its first scrape; the second half can.
      - alert: DocsluiceDeadLetters
        expr: |
          sum by (job) (increase(docsluice_dead_letters_total[30m])) > 0
          or
          sum by (job) (
            docsluice_dead_letters_total unless last_over_time(docsluice_dead_letters_total[1d] offset 30m)
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: Events that could not be handled went to the dead-letter topic.
          runbook: docs/runbook.md#docsluicedeadletters

      - alert: DocsluiceNoWorker
        expr: |
          (
            max by (job, role) (last_over_time(docsluice_role_consuming[1d]))
            unless max by (job, role) (docsluice_role_consuming) == 1
          )
          or absent(docsluice_files_arrived_total)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No worker {{ with $labels.role }}consumes for the role {{ . }}{{ else }}reports metrics{{ end }}.
          runbook: docs/runbook.md#docsluicenoworker

      # For workers only: an embedded run's file is as old as the last run.
      - alert: DocsluiceServiceUnreachable
        expr: |
          time() - max by (job, source) (docsluice_observed_timestamp_seconds) > 2 * 60
          and on (job) docsluice_role_consuming
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No worker can read from {{ $labels.source }}, so work waits and the gauges are stale.
          runbook: docs/runbook.md#docsluiceserviceunreachable
