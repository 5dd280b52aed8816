# A step is 15 minutes, so x96 is a day.
rule_files: [../../../deploy/prometheus/recording.yml, ../../../deploy/prometheus/alarms.yml]
group_eval_order: [erisk-monitor-recording, erisk-monitor-alarms]
evaluation_interval: 15m
tests:
  - name: the share of low risks falls from 80% to 50%
    interval: 15m
    input_series:
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="0.1"}
        values: "0+800x120 96500+500x39"
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="+Inf"}
        values: "0+1000x160"
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+1000x160"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0x160"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "5000x160"
    alert_rule_test:
      - {alertname: MonitorScoreDrift, eval_time: 33h, exp_alerts: []}
      - alertname: MonitorScoreDrift
        eval_time: 36h
        exp_alerts: &firing
          - exp_labels: {job: erisk-monitor, severity: warning}
            exp_annotations:
              summary: The distribution of risk has moved away from its usual shape.
              runbook: docs/monitoring.md#monitorscoredrift
      - {alertname: MonitorScoreDrift, eval_time: 40h, exp_alerts: *firing}

  - name: it rises from 80% to all
    interval: 15m
    input_series:
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="0.1"}
        values: "0+800x120 97000+1000x39"
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="+Inf"}
        values: "0+1000x160"
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+1000x160"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0x160"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "5000x160"
    alert_rule_test:
      - {alertname: MonitorScoreDrift, eval_time: 38h, exp_alerts: *firing}

  - name: it falls from 80% to 72%
    interval: 15m
    input_series:
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="0.1"}
        values: "0+800x120 96720+720x39"
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="+Inf"}
        values: "0+1000x160"
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+1000x160"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0x160"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "5000x160"
    promql_expr_test:
      - expr: &ever-fired max_over_time(ALERTS{alertname="MonitorScoreDrift", alertstate="firing"}[7d])
        eval_time: 40h
        exp_samples: []

  - name: risks spread out in a fresh deployment's first hours
    interval: 15m
    input_series:
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="0.1"}
        values: "0+1000x16 16600+600x143"
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="+Inf"}
        values: "0+1000x160"
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+1000x160"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0x160"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "5000x160"
    promql_expr_test:
      - expr: *ever-fired
        eval_time: 40h
        exp_samples: []

  - name: a restart into twice the traffic, with the same shape
    interval: 15m
    input_series:
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="0.1"}
        values: "0+800x120 0+1600x39"
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="+Inf"}
        values: "0+1000x120 0+2000x39"
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+1000x120 0+2000x39"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0x160"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "5000x160"
    promql_expr_test:
      - expr: *ever-fired
        eval_time: 40h
        exp_samples: []

  - name: a small feed swings
    interval: 15m
    input_series:
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="0.1"}
        values: "0+8x120 962+2x39"
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="+Inf"}
        values: "0+10x160"
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+10x160"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0x160"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "600x160"
    promql_expr_test:
      - expr: *ever-fired
        eval_time: 40h
        exp_samples: []

  - name: 300 users swing, whom two workers each report
    interval: 15m
    input_series:
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="0.1"}
        values: "0+800x120 96500+500x39"
      - series: monitor_risk_bucket{job="erisk-monitor", instance="a", le="+Inf"}
        values: "0+1000x160"
      - series: monitor_writings_total{job="erisk-monitor", instance="a"}
        values: "0+1000x160"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="a"}
        values: "0x160"
      - series: monitor_active_users{job="erisk-monitor", instance="a"}
        values: "300x160"
      - series: monitor_risk_bucket{job="erisk-monitor", instance="b", le="0.1"}
        values: "0+800x120 96500+500x39"
      - series: monitor_risk_bucket{job="erisk-monitor", instance="b", le="+Inf"}
        values: "0+1000x160"
      - series: monitor_writings_total{job="erisk-monitor", instance="b"}
        values: "0+1000x160"
      - series: monitor_alerts_by_reason_total{job="erisk-monitor", reason="threshold", instance="b"}
        values: "0x160"
      - series: monitor_active_users{job="erisk-monitor", instance="b"}
        values: "300x160"
    promql_expr_test:
      - expr: *ever-fired
        eval_time: 40h
        exp_samples: []
