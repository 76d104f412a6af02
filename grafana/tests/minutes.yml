# promtool test rules grafana/tests/*.yml
# Time starts at 0, and each series has a sample a minute.
rule_files: [../alerts.yml]
evaluation_interval: 1m
tests:
  - name: every revision is held
    interval: 1m
    input_series:
      - {series: 'docsluice_documents_total{job="a",verdict="held"}', values: 0+1x60}
      - {series: 'docsluice_last_publish_timestamp_seconds{job="a"}', values: 0+60x10 600x50}
    alert_rule_test:
      - {eval_time: 49m, alertname: DocsluiceNothingPublished, exp_alerts: []}
      - eval_time: 50m
        alertname: DocsluiceNothingPublished
        exp_alerts: &DocsluiceNothingPublished
          - exp_labels: {job: a, severity: critical}
            exp_annotations:
              summary: New or changed files have arrived, and nothing has been published for 30 minutes.
              runbook: docs/runbook.md#docsluicenothingpublished

  - name: a dead reviewer leaves documents pending
    interval: 1m
    input_series:
      - {series: 'docsluice_documents_now{job="a",state="pending"}', values: 0 3x60}
      - {series: 'docsluice_oldest_pending_timestamp_seconds{job="a"}', values: 0 60x60}
      - {series: 'docsluice_last_publish_timestamp_seconds{job="a"}', values: 0x60}
      - {series: 'docsluice_documents_total{job="a",verdict="unchanged"}', values: 0+5x60}
      - {series: 'docsluice_files_arrived_total{job="a"}', values: 0+5x60}
    alert_rule_test:
      - {eval_time: 35m, alertname: DocsluiceNothingPublished, exp_alerts: []}
      - eval_time: 41m
        alertname: DocsluiceNothingPublished
        exp_alerts: *DocsluiceNothingPublished

  - name: files arrive, and neither verdicts nor gauges come
    interval: 1m
    input_series:
      - {series: 'docsluice_files_arrived_total{job="a"}', values: 0+2x60}
    alert_rule_test:
      - {eval_time: 11m, alertname: DocsluiceNothingPublished, exp_alerts: []}
      - eval_time: 12m
        alertname: DocsluiceNothingPublished
        exp_alerts: *DocsluiceNothingPublished

  - name: unchanged files, some of them always in flight
    interval: 1m
    input_series:
      - {series: 'docsluice_files_arrived_total{job="a"}', values: 0+50x90}
      - {series: 'docsluice_documents_total{job="a",verdict="unchanged"}', values: 0+50x90}
      - {series: 'docsluice_documents_total{job="a",verdict="held"}', values: 0x90}
      - {series: 'docsluice_documents_now{job="a",state="pending"}', values: 20x90}
      - {series: 'docsluice_oldest_pending_timestamp_seconds{job="a"}', values: 1+60x90}
      - {series: 'docsluice_last_publish_timestamp_seconds{job="a"}', values: 1x90}
    alert_rule_test:
      - {eval_time: 90m, alertname: DocsluiceNothingPublished, exp_alerts: []}

  - name: failures among publishes
    interval: 1m
    input_series:
      - {series: 'docsluice_documents_total{job="a",verdict="held"}', values: 0+1x90}
      - {series: 'docsluice_last_publish_timestamp_seconds{job="a"}', values: 0+60x90}
    alert_rule_test:
      - {eval_time: 90m, alertname: DocsluiceNothingPublished, exp_alerts: []}

  - name: a third is unreadable, whatever is unchanged
    interval: 1m
    input_series:
      - {series: 'docsluice_documents_total{job="a",verdict="unreadable"}', values: 0+1x60}
      - {series: 'docsluice_documents_total{job="a",verdict="published"}', values: 0+2x60}
      - {series: 'docsluice_documents_total{job="a",verdict="unchanged"}', values: 0+100x60}
    alert_rule_test:
      - {eval_time: 14m, alertname: DocsluiceUnreadableRate, exp_alerts: []}
      - eval_time: 15m
        alertname: DocsluiceUnreadableRate
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: Over 20% of the last hour's new or changed files are unreadable.
              runbook: docs/runbook.md#docsluiceunreadablerate

  - name: a tenth is unreadable
    interval: 1m
    input_series:
      - {series: 'docsluice_documents_total{job="a",verdict="unreadable"}', values: 0+1x60}
      - {series: 'docsluice_documents_total{job="a",verdict="published"}', values: 0+9x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: DocsluiceUnreadableRate, exp_alerts: []}

  - name: one bad file on a quiet day
    interval: 1m
    input_series:
      - {series: 'docsluice_documents_total{job="a",verdict="unreadable"}', values: 0x5 1x55}
      - {series: 'docsluice_documents_total{job="a",verdict="published"}', values: 0x60}
    alert_rule_test:
      - {eval_time: 30m, alertname: DocsluiceUnreadableRate, exp_alerts: []}

  - name: a fifth falls back, across a restart
    interval: 1m
    input_series:
      - {series: 'docsluice_documents_total{job="a",verdict="fallback"}', values: 0+1x9 0+1x50}
      - {series: 'docsluice_documents_total{job="a",verdict="published"}', values: 0+4x9 0+4x50}
    alert_rule_test:
      - {eval_time: 14m, alertname: DocsluiceFallbackRate, exp_alerts: []}
      - eval_time: 15m
        alertname: DocsluiceFallbackRate
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: Over 10% of the last hour's revisions fell back to what was there before.
              runbook: docs/runbook.md#docsluicefallbackrate

  - name: a twentieth falls back
    interval: 1m
    input_series:
      - {series: 'docsluice_documents_total{job="a",verdict="fallback"}', values: 0+1x60}
      - {series: 'docsluice_documents_total{job="a",verdict="published"}', values: 0+19x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: DocsluiceFallbackRate, exp_alerts: []}

  - name: 99% of chunks succeed, and most documents fall back
    interval: 1m
    input_series:
      - {series: 'docsluice_chunks_total{job="a",result="succeeded"}', values: 0+990x60}
      - {series: 'docsluice_chunks_total{job="a",result="error"}', values: 0+10x60}
      - {series: 'docsluice_documents_total{job="a",verdict="published"}', values: 0+1x60}
      - {series: 'docsluice_documents_total{job="a",verdict="fallback"}', values: 0+9x60}
    alert_rule_test:
      - {eval_time: 15m, alertname: DocsluiceChunksWithoutDocuments, exp_alerts: []}
      - eval_time: 16m
        alertname: DocsluiceChunksWithoutDocuments
        exp_alerts: &DocsluiceChunksWithoutDocuments
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: Chunks succeed, but fewer than half of the readable documents are published.
              runbook: docs/runbook.md#docsluicechunkswithoutdocuments

  - name: no document finishes at all
    interval: 1m
    input_series:
      - {series: 'docsluice_chunks_total{job="a",result="succeeded"}', values: 0+990x60}
      - {series: 'docsluice_documents_total{job="a",verdict="published"}', values: 0x60}
    alert_rule_test:
      - eval_time: 16m
        alertname: DocsluiceChunksWithoutDocuments
        exp_alerts: *DocsluiceChunksWithoutDocuments

  - name: most readable documents are published
    interval: 1m
    input_series:
      - {series: 'docsluice_chunks_total{job="a",result="succeeded"}', values: 0+990x60}
      - {series: 'docsluice_documents_total{job="a",verdict="published"}', values: 0+9x60}
      - {series: 'docsluice_documents_total{job="a",verdict="fallback"}', values: 0+1x60}
      - {series: 'docsluice_documents_total{job="a",verdict="unreadable"}', values: 0+50x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: DocsluiceChunksWithoutDocuments, exp_alerts: []}

  - name: one more is held each minute
    interval: 1m
    input_series:
      - {series: 'docsluice_documents_now{job="a",state="held",reason="incomplete"}', values: 40+1x60}
    alert_rule_test:
      - {eval_time: 39m, alertname: DocsluiceHoldQueueGrowing, exp_alerts: []}
      - eval_time: 40m
        alertname: DocsluiceHoldQueueGrowing
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: The queue of documents that wait for a person has grown by ten or more within a day.
              runbook: docs/runbook.md#docsluiceholdqueuegrowing

  - name: a long but steady queue, seen by two workers, and rejections
    interval: 1m
    input_series:
      - {series: 'docsluice_documents_now{job="a",state="held",reason="incomplete"}', values: 40x90}
      - {series: 'docsluice_documents_now{job="a",state="held",reason="incomplete",instance="b"}', values: _x10 40x80}
      - {series: 'docsluice_documents_now{job="a",state="held",reason="rejected"}', values: 0+1x90}
    alert_rule_test:
      - {eval_time: 90m, alertname: DocsluiceHoldQueueGrowing, exp_alerts: []}

  - name: one document waits
    interval: 1m
    input_series:
      - {series: 'docsluice_oldest_pending_timestamp_seconds{job="a"}', values: 60x90}
    alert_rule_test:
      - {eval_time: 66m, alertname: DocsluiceDocumentStuck, exp_alerts: []}
      - eval_time: 67m
        alertname: DocsluiceDocumentStuck
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: A document has been pending for over an hour.
              runbook: docs/runbook.md#docsluicedocumentstuck

  - name: nothing waits
    interval: 1m
    input_series:
      - {series: 'docsluice_oldest_pending_timestamp_seconds{job="a"}', values: 0x90}
    alert_rule_test:
      - {eval_time: 90m, alertname: DocsluiceDocumentStuck, exp_alerts: []}

  - name: one role falls behind while another catches up
    interval: 1m
    input_series:
      - {series: 'docsluice_consumer_lag{job="a",role="enrich"}', values: 2000+10x60}
      - {series: 'docsluice_consumer_lag{job="a",role="intake"}', values: 90000-100x60}
    alert_rule_test:
      - {eval_time: 19m, alertname: DocsluiceConsumerLag, exp_alerts: []}
      - eval_time: 20m
        alertname: DocsluiceConsumerLag
        exp_alerts:
          - exp_labels: {job: a, role: enrich, severity: warning}
            exp_annotations:
              summary: The role enrich is over 1,000 events behind, and not catching up.
              runbook: docs/runbook.md#docsluiceconsumerlag

  - name: two workers report the same small lag
    interval: 1m
    input_series:
      - {series: 'docsluice_consumer_lag{job="a",role="enrich"}', values: 600x60}
      - {series: 'docsluice_consumer_lag{job="a",role="enrich",instance="b"}', values: 600x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: DocsluiceConsumerLag, exp_alerts: []}

  - name: one dead letter
    interval: 1m
    input_series:
      - {series: 'docsluice_dead_letters_total{job="a"}', values: 0x40 1x60}
    alert_rule_test:
      - {eval_time: 40m, alertname: DocsluiceDeadLetters, exp_alerts: []}
      - eval_time: 41m
        alertname: DocsluiceDeadLetters
        exp_alerts: &DocsluiceDeadLetters
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: Events that could not be handled went to the dead-letter topic.
              runbook: docs/runbook.md#docsluicedeadletters
      - {eval_time: 75m, alertname: DocsluiceDeadLetters, exp_alerts: []}

  - name: a new worker had one before its first scrape
    interval: 1m
    input_series:
      - {series: 'docsluice_dead_letters_total{job="a"}', values: _x10 1x60}
    alert_rule_test:
      - {eval_time: 9m, alertname: DocsluiceDeadLetters, exp_alerts: []}
      - eval_time: 11m
        alertname: DocsluiceDeadLetters
        exp_alerts: *DocsluiceDeadLetters
      - {eval_time: 45m, alertname: DocsluiceDeadLetters, exp_alerts: []}

  - name: one role stops while another moves to a new worker
    interval: 1m
    input_series:
      - {series: 'docsluice_files_arrived_total{job="a"}', values: 0x60}
      - {series: 'docsluice_role_consuming{job="a",role="enrich"}', values: 1x9 0x50}
      - {series: 'docsluice_role_consuming{job="a",role="intake"}', values: 1x9 stale}
      - {series: 'docsluice_role_consuming{job="a",role="intake",instance="b"}', values: _x12 1x48}
    alert_rule_test:
      - {eval_time: 14m, alertname: DocsluiceNoWorker, exp_alerts: []}
      - eval_time: 15m
        alertname: DocsluiceNoWorker
        exp_alerts:
          - exp_labels: {job: a, role: enrich, severity: critical}
            exp_annotations:
              summary: No worker consumes for the role enrich.
              runbook: docs/runbook.md#docsluicenoworker

  - name: the only worker vanishes
    interval: 1m
    input_series:
      - {series: 'docsluice_files_arrived_total{job="a"}', values: 0x9 stale}
      - {series: 'docsluice_role_consuming{job="a",role="intake"}', values: 1x9 stale}
    alert_rule_test:
      - {eval_time: 14m, alertname: DocsluiceNoWorker, exp_alerts: []}
      - eval_time: 15m
        alertname: DocsluiceNoWorker
        exp_alerts:
          - exp_labels: {job: a, role: intake, severity: critical}
            exp_annotations:
              summary: No worker consumes for the role intake.
              runbook: docs/runbook.md#docsluicenoworker
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker reports metrics.
              runbook: docs/runbook.md#docsluicenoworker

  - name: embedded runs need no worker
    interval: 1m
    input_series:
      - {series: 'docsluice_files_arrived_total{job="a"}', values: 0x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: DocsluiceNoWorker, exp_alerts: []}

  - name: the index stops answering
    interval: 1m
    input_series:
      - {series: 'docsluice_role_consuming{job="a",role="publish"}', values: 1x60}
      - {series: 'docsluice_observed_timestamp_seconds{job="a",source="index"}', values: 0+60x10 600x50}
      - {series: 'docsluice_observed_timestamp_seconds{job="a",source="kafka"}', values: 0+60x60}
    alert_rule_test:
      - {eval_time: 17m, alertname: DocsluiceServiceUnreachable, exp_alerts: []}
      - eval_time: 18m
        alertname: DocsluiceServiceUnreachable
        exp_alerts:
          - exp_labels: {job: a, source: index, severity: critical}
            exp_annotations:
              summary: No worker can read from index, so work waits and the gauges are stale.
              runbook: docs/runbook.md#docsluiceserviceunreachable

  - name: an embedded run was long ago
    interval: 1m
    input_series:
      - {series: 'docsluice_observed_timestamp_seconds{job="a",source="index"}', values: 60x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: DocsluiceServiceUnreachable, exp_alerts: []}
