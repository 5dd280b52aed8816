rule_files: [../../../deploy/prometheus/recording.yml, ../../../deploy/prometheus/alarms.yml]
group_eval_order: [erisk-monitor-recording, erisk-monitor-alarms]
evaluation_interval: 1m
tests:
  - name: a case passes two days, and is then decided
    interval: 1m
    input_series:
      - series: monitor_open_case_oldest_age_seconds{job="erisk-monitor", instance="a"}
        values: "172200+60x19 3600x5"
      - series: monitor_open_case_oldest_age_seconds{job="erisk-monitor", instance="b"}
        values: "172200+60x19 3600x5"
    alert_rule_test:
      - {alertname: MonitorCasesWaiting, eval_time: 10m, exp_alerts: []}
      - alertname: MonitorCasesWaiting
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: erisk-monitor, severity: warning}
            exp_annotations:
              summary: A case has awaited a decision for over two days.
              runbook: docs/monitoring.md#monitorcaseswaiting
      - {alertname: MonitorCasesWaiting, eval_time: 21m, exp_alerts: []}

  - name: a case waits for a day, and two workers' reports are not added up
    interval: 1m
    input_series:
      - series: monitor_open_case_oldest_age_seconds{job="erisk-monitor", instance="a"}
        values: "100000+60x30"
      - series: monitor_open_case_oldest_age_seconds{job="erisk-monitor", instance="b"}
        values: "100000+60x30"
    promql_expr_test:
      - expr: max_over_time(ALERTS{alertname="MonitorCasesWaiting", alertstate="firing"}[7d])
        eval_time: 30m
        exp_samples: []
