# A step is 15 minutes, so x96 is a day.
rule_files: [../../../deploy/prometheus/recording.yml, ../../../deploy/prometheus/alarms.yml]
group_eval_order: [erisk-monitor-recording, erisk-monitor-alarms]
evaluation_interval: 15m
tests:
  - name: five times the usual alerts, on the same traffic
    interval: 15m
    input_series:
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+10000x200"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0+20x120 2500+100x79"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "50000x200"
    alert_rule_test:
      - {alertname: MonitorAlertFlood, eval_time: 30h, exp_alerts: []}
      - alertname: MonitorAlertFlood
        eval_time: 32h
        exp_alerts: &firing
          - exp_labels: {job: erisk-monitor, severity: warning}
            exp_annotations:
              summary: Far more alerts are being raised than this feed gives cause for.
              runbook: docs/monitoring.md#monitoralertflood
      - {alertname: MonitorAlertFlood, eval_time: 50h, exp_alerts: *firing}

  - name: on its first day, a deployment alerts on most of its users, whom three workers each report
    interval: 15m
    input_series:
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+1000x8"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0+70x8"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "1000x8"
      - series: monitor_writings_total{job="erisk-monitor", instance="b"}
        values: "0+1000x8"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="b"}
        values: "0+70x8"
      - series: monitor_active_users{job="erisk-monitor", instance="b"}
        values: "1000x8"
      - series: monitor_writings_total{job="erisk-monitor", instance="c"}
        values: "0+1000x8"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="c"}
        values: "0+70x8"
      - series: monitor_active_users{job="erisk-monitor", instance="c"}
        values: "1000x8"
    alert_rule_test:
      - {alertname: MonitorAlertFlood, eval_time: 90m, exp_alerts: *firing}

  - name: five times the traffic brings five times the alerts
    interval: 15m
    input_series:
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+10000x120 1250000+50000x12"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0+20x120 2500+100x12"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "50000x132"
    promql_expr_test:
      - expr: &ever-fired max_over_time(ALERTS{alertname="MonitorAlertFlood", alertstate="firing"}[7d])
        eval_time: 33h
        exp_samples: []

  - name: a fresh deployment alerts on a quarter of its users, after hours with too little evidence
    interval: 15m
    input_series:
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+1000x24"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0x16 60+60x3 240x4"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "1000x24"
    promql_expr_test:
      - expr: *ever-fired
        eval_time: 6h
        exp_samples: []

  - name: a small feed that seldom alerts has six in an hour
    interval: 15m
    input_series:
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+5x132"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0x120 3 6x10"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "8x132"
    promql_expr_test:
      - expr: *ever-fired
        eval_time: 33h
        exp_samples: []

  - name: a restart
    interval: 15m
    input_series:
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+10000x120 0+10000x12"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0+20x120 0+20x12"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "50000x120 0 50000x11"
    promql_expr_test:
      - expr: *ever-fired
        eval_time: 33h
        exp_samples: []
