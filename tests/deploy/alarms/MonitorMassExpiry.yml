rule_files: [../../../deploy/prometheus/recording.yml, ../../../deploy/prometheus/alarms.yml]
group_eval_order: [erisk-monitor-recording, erisk-monitor-alarms]
evaluation_interval: 5m
tests:
  - name: a sweep erases half of a small community
    interval: 5m
    input_series:
      - series: monitor_expired_users_total{job="erisk-monitor", instance="a"}
        values: "0x23 200x24"
      - series: monitor_stored_users{job="erisk-monitor", instance="a"}
        values: "400x23 200x24"
    alert_rule_test:
      - alertname: MonitorMassExpiry
        eval_time: 2h
        exp_alerts: &firing
          - exp_labels: {job: erisk-monitor, severity: warning}
            exp_annotations:
              summary: Expiry has erased a large share of the users within an hour.
              runbook: docs/monitoring.md#monitormassexpiry
      - {alertname: MonitorMassExpiry, eval_time: 190m, exp_alerts: []}

  - name: a new worker erased everyone before its first scrape
    interval: 5m
    input_series:
      - series: monitor_expired_users_total{job="erisk-monitor", instance="a"}
        values: "_x24 457x24"
      - series: monitor_stored_users{job="erisk-monitor", instance="a"}
        values: "_x24 0x24"
    alert_rule_test:
      - {alertname: MonitorMassExpiry, eval_time: 2h, exp_alerts: *firing}
      - {alertname: MonitorMassExpiry, eval_time: 190m, exp_alerts: []}

  - name: a large feed's steady turnover
    interval: 5m
    input_series:
      - series: monitor_expired_users_total{job="erisk-monitor", instance="a"}
        values: "0+40x48"
      - series: monitor_stored_users{job="erisk-monitor", instance="a"}
        values: "1000000x48"
    promql_expr_test:
      - expr: max_over_time(ALERTS{alertname="MonitorMassExpiry", alertstate="firing"}[7d])
        eval_time: 4h
        exp_samples: []
