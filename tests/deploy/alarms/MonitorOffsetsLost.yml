rule_files: [../../../deploy/prometheus/recording.yml, ../../../deploy/prometheus/alarms.yml]
group_eval_order: [erisk-monitor-recording, erisk-monitor-alarms]
evaluation_interval: 5m
tests:
  - name: a running worker finds a gap
    interval: 5m
    input_series:
      - series: monitor_lost_offsets_total{job="erisk-monitor", instance="a"}
        values: "0x23 500x24"
    alert_rule_test:
      - {alertname: MonitorOffsetsLost, eval_time: 115m, exp_alerts: []}
      - alertname: MonitorOffsetsLost
        eval_time: 2h
        exp_alerts: &firing
          - exp_labels: {job: erisk-monitor, severity: critical}
            exp_annotations:
              summary: Records that the service expected are gone.
              runbook: docs/monitoring.md#monitoroffsetslost
      - {alertname: MonitorOffsetsLost, eval_time: 190m, exp_alerts: []}

  - name: a new pod found the gap before its first scrape
    interval: 5m
    input_series:
      - series: monitor_lost_offsets_total{job="erisk-monitor", instance="a"}
        values: "0x23 stale"
      - series: monitor_lost_offsets_total{job="erisk-monitor", instance="b"}
        values: "_x24 500x24"
    alert_rule_test:
      - {alertname: MonitorOffsetsLost, eval_time: 2h, exp_alerts: *firing}
      - {alertname: MonitorOffsetsLost, eval_time: 190m, exp_alerts: []}

  - name: a fresh deployment, then a new pod
    interval: 5m
    input_series:
      - series: monitor_lost_offsets_total{job="erisk-monitor", instance="a"}
        values: "0x23 stale"
      - series: monitor_lost_offsets_total{job="erisk-monitor", instance="b"}
        values: "_x24 0x24"
    promql_expr_test:
      - expr: &ever-fired max_over_time(ALERTS{alertname="MonitorOffsetsLost", alertstate="firing"}[7d])
        eval_time: 4h
        exp_samples: []
