rule_files: [../../../deploy/prometheus/recording.yml, ../../../deploy/prometheus/alarms.yml]
group_eval_order: [erisk-monitor-recording, erisk-monitor-alarms]
evaluation_interval: 1m
tests:
  - name: a receiver is dead for a while
    interval: 1m
    input_series:
      - series: monitor_webhook_oldest_age_seconds{job="erisk-monitor", instance="a", receiver="pager"}
        values: "0+60x15 0x5"
      - series: monitor_webhook_oldest_age_seconds{job="erisk-monitor", instance="b", receiver="pager"}
        values: "0+60x15 0x5"
    alert_rule_test:
      - {alertname: MonitorWebhookStuck, eval_time: 10m, exp_alerts: []}
      - alertname: MonitorWebhookStuck
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: erisk-monitor, receiver: pager, severity: critical}
            exp_annotations:
              summary: Messages are not reaching the webhook pager.
              runbook: docs/monitoring.md#monitorwebhookstuck
      - {alertname: MonitorWebhookStuck, eval_time: 17m, exp_alerts: []}

  - name: two workers report the same wait for a busy receiver, which is not added up
    interval: 1m
    input_series:
      - series: monitor_webhook_oldest_age_seconds{job="erisk-monitor", instance="a", receiver="team"}
        values: "200x30"
      - series: monitor_webhook_oldest_age_seconds{job="erisk-monitor", instance="b", receiver="team"}
        values: "200x30"
    promql_expr_test:
      - expr: max_over_time(ALERTS{alertname="MonitorWebhookStuck", alertstate="firing"}[7d])
        eval_time: 30m
        exp_samples: []
