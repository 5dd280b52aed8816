rule_files: [../../../deploy/prometheus/recording.yml, ../../../deploy/prometheus/alarms.yml]
group_eval_order: [erisk-monitor-recording, erisk-monitor-alarms]
evaluation_interval: 1m
tests:
  - name: the platform is away
    interval: 1m
    input_series:
      - series: monitor_collector_up{job="erisk-collector", instance="a"}
        values: "1x19 0x30"
    alert_rule_test:
      - {alertname: MonitorCollectorQuiet, eval_time: 27m, exp_alerts: []}
      - alertname: MonitorCollectorQuiet
        eval_time: 32m
        exp_alerts: &firing
          - exp_labels: {job: erisk-collector, instance: a, severity: critical}
            exp_annotations:
              summary: The collector on a has gone quiet.
              runbook: docs/monitoring.md#monitorcollectorquiet

  - name: the collector has died
    interval: 1m
    input_series:
      - series: up{job="erisk-collector", instance="a"}
        values: "1x19 0x30"
    alert_rule_test:
      - {alertname: MonitorCollectorQuiet, eval_time: 32m, exp_alerts: *firing}

  - name: it is connected, and has written nothing for half a day
    interval: 1m
    input_series:
      - series: monitor_collector_last_record_timestamp_seconds{job="erisk-collector", instance="a"}
        values: "0x800"
    alert_rule_test:
      - {alertname: MonitorCollectorQuiet, eval_time: 12h, exp_alerts: []}
      - {alertname: MonitorCollectorQuiet, eval_time: 13h, exp_alerts: *firing}

  - name: a restart, a short cut and a quiet night
    interval: 1m
    input_series:
      - series: up{job="erisk-collector", instance="a"}
        values: "1x19 0x2 1x600"
      - series: monitor_collector_up{job="erisk-collector", instance="a"}
        values: "1x99 0x2 1x520"
      - series: monitor_collector_last_record_timestamp_seconds{job="erisk-collector", instance="a"}
        values: "0x620"
    promql_expr_test:
      - expr: max_over_time(ALERTS{alertname="MonitorCollectorQuiet", alertstate="firing"}[7d])
        eval_time: 10h
        exp_samples: []
