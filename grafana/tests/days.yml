# promtool test rules grafana/tests/*.yml
# Time starts at 0, and each series has a sample an hour.
rule_files: [../alerts.yml]
evaluation_interval: 1h
tests:
  - name: the last publish grows old
    interval: 1h
    input_series:
      - {series: 'docsluice_last_publish_timestamp_seconds{job="a"}', values: 60x80}
    alert_rule_test:
      - {eval_time: 3d, alertname: DocsluiceNothingPublishedForDays, exp_alerts: []}
      - eval_time: 3d2h
        alertname: DocsluiceNothingPublishedForDays
        exp_alerts: &DocsluiceNothingPublishedForDays
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: Nothing has been published for three days.
              runbook: docs/runbook.md#docsluicenothingpublishedfordays

  - name: a new pipeline never publishes
    interval: 1h
    input_series:
      - {series: 'docsluice_last_publish_timestamp_seconds{job="a"}', values: 0x80}
    alert_rule_test:
      - {eval_time: 2d, alertname: DocsluiceNothingPublishedForDays, exp_alerts: []}
      - eval_time: 3d2h
        alertname: DocsluiceNothingPublishedForDays
        exp_alerts: *DocsluiceNothingPublishedForDays
