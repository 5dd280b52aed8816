rule_files: [../../../deploy/prometheus/recording.yml, ../../../deploy/prometheus/alarms.yml]
group_eval_order: [erisk-monitor-recording, erisk-monitor-alarms]
evaluation_interval: 5m
tests:
  - name: a running worker meets a damaged state
    interval: 5m
    input_series:
      - series: monitor_damaged_states_total{job="erisk-monitor", instance="a"}
        values: "0x23 1x24"
    alert_rule_test:
      - alertname: MonitorDamagedState
        eval_time: 2h
        exp_alerts: &firing
          - exp_labels: {job: erisk-monitor, severity: critical}
            exp_annotations:
              summary: The stored evidence of some users was damaged, and has started afresh.
              runbook: docs/monitoring.md#monitordamagedstate
      - {alertname: MonitorDamagedState, eval_time: 190m, exp_alerts: []}

  - name: a new worker met one before its first scrape
    interval: 5m
    input_series:
      - series: monitor_damaged_states_total{job="erisk-monitor", instance="a"}
        values: "_x24 1x24"
    alert_rule_test:
      - {alertname: MonitorDamagedState, eval_time: 2h, exp_alerts: *firing}
      - {alertname: MonitorDamagedState, eval_time: 190m, exp_alerts: []}

  - name: a sound store
    interval: 5m
    input_series:
      - series: monitor_damaged_states_total{job="erisk-monitor", instance="a"}
        values: "0x48"
    promql_expr_test:
      - expr: max_over_time(ALERTS{alertname="MonitorDamagedState", alertstate="firing"}[7d])
        eval_time: 4h
        exp_samples: []
