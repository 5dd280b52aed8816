global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files:
  - recording.yml
  - alarms.yml

scrape_configs:
  # The alarm MonitorDown looks for this name.
  - job_name: erisk-monitor
    metrics_path: /metrics
    static_configs:
      - targets: ["monitor:9464"]
  # In Kubernetes, put this in place of static_configs. It finds every worker's pod, ready or not.
  #   kubernetes_sd_configs:
  #     - role: pod
  #       selectors:
  #         - {role: pod, label: app.kubernetes.io/name=erisk-monitor}
  # With collectors, add them under this name, which the alarm MonitorCollectorQuiet looks for.
  # - job_name: erisk-collector
  #   static_configs:
  #     - targets: ["collector:9466"]

# Alarms show in Prometheus and on the dashboard, but reach no one until this names your Alertmanager.
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["alertmanager:9093"]
