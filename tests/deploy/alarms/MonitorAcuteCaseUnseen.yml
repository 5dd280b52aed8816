rule_files: [../../../deploy/prometheus/recording.yml, ../../../deploy/prometheus/alarms.yml]
group_eval_order: [erisk-monitor-recording, erisk-monitor-alarms]
evaluation_interval: 1m
tests:
  - name: an acute case waits 20 minutes for its first look
    interval: 1m
    input_series:
      - series: monitor_unseen_acute_oldest_age_seconds{job="erisk-monitor", instance="a"}
        values: "0x4 60+60x19 0x5"
      - series: monitor_unseen_acute_oldest_age_seconds{job="erisk-monitor", instance="b"}
        values: "0x4 60+60x19 0x5"
    alert_rule_test:
      - {alertname: MonitorAcuteCaseUnseen, eval_time: 19m, exp_alerts: []}
      - alertname: MonitorAcuteCaseUnseen
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: erisk-monitor, severity: critical}
            exp_annotations:
              summary: No one has looked at an acute case for over 15 minutes.
              runbook: docs/monitoring.md#monitoracutecaseunseen
      - {alertname: MonitorAcuteCaseUnseen, eval_time: 26m, exp_alerts: []}

  - name: acute cases are looked at within 12 minutes, and two workers' reports are not added up
    interval: 1m
    input_series:
      - series: monitor_unseen_acute_oldest_age_seconds{job="erisk-monitor", instance="a"}
        values: "0+60x12 0+60x12 0x5"
      - series: monitor_unseen_acute_oldest_age_seconds{job="erisk-monitor", instance="b"}
        values: "0+60x12 0+60x12 0x5"
    promql_expr_test:
      - expr: max_over_time(ALERTS{alertname="MonitorAcuteCaseUnseen", alertstate="firing"}[7d])
        eval_time: 30m
        exp_samples: []
