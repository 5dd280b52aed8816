# A step is 15 minutes, so x96 is a day.
rule_files: [../../../deploy/prometheus/recording.yml, ../../../deploy/prometheus/alarms.yml]
group_eval_order: [erisk-monitor-recording, erisk-monitor-alarms]
evaluation_interval: 15m
tests:
  - name: the policy's alerts stop while the writings and the acute alerts go on, and the alarm lasts
    interval: 15m
    input_series:
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+10000x216"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0+5x120 600x95"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="acute", instance="a"}
        values: "0+2x216"
    alert_rule_test:
      - {alertname: MonitorAlertDrought, eval_time: 34h, exp_alerts: []}
      - alertname: MonitorAlertDrought
        eval_time: 37h
        exp_alerts: &firing
          - exp_labels: {job: erisk-monitor, severity: warning}
            exp_annotations:
              summary: Writings are counted, but raise under a tenth of the usual alerts.
              runbook: docs/monitoring.md#monitoralertdrought
      - {alertname: MonitorAlertDrought, eval_time: 54h, exp_alerts: *firing}

  - name: a fresh deployment works through old writings, then settles at a hundredth of the alerts
    interval: 15m
    input_series:
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+10000x144"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0+500x8 4005+5x135"
    promql_expr_test:
      - expr: &ever-fired max_over_time(ALERTS{alertname="MonitorAlertDrought", alertstate="firing"}[7d])
        eval_time: 36h
        exp_samples: []

  - name: a small feed has a day with no alert
    interval: 15m
    input_series:
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+20x216"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0+0.1x120 12x95"
    promql_expr_test:
      - expr: *ever-fired
        eval_time: 54h
        exp_samples: []

  - name: the traffic falls, and the alerts with it
    interval: 15m
    input_series:
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+10000x120 1200200+200x39"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0+5x120 600x39"
    promql_expr_test:
      - expr: *ever-fired
        eval_time: 40h
        exp_samples: []

  - name: a new pod replaces the old
    interval: 15m
    input_series:
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+10000x120 stale"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0+5x120 stale"
      - series: monitor_writings_total{job="erisk-monitor", instance="b"}
        values: "_x121 0+10000x39"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="b"}
        values: "_x121 0+5x39"
    promql_expr_test:
      - expr: *ever-fired
        eval_time: 40h
        exp_samples: []
