# An alarm is about the system; an alert is about a person. Critical means that people may be going unnoticed.
# Each store needs a job of its own. Copy the alarms that name the job erisk-monitor for any other.
groups:
  - name: erisk-monitor-alarms
    rules:
      - alert: MonitorDown
        expr: max by (job) (up{job="erisk-monitor"}) == 0 or absent(up{job="erisk-monitor"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker answers Prometheus.
          runbook: docs/monitoring.md#monitordown

      # A crash loop can answer often enough to keep MonitorDown from ever firing.
      - alert: MonitorRestarting
        expr: changes(process_start_time_seconds{job="erisk-monitor"}[30m]) >= 4
        labels: {severity: warning}
        annotations:
          summary: A worker on {{ $labels.instance }} keeps restarting.
          runbook: docs/monitoring.md#monitorrestarting

      # The average also catches a dependency that comes back for a moment, again and again.
      - alert: MonitorWaitingOutOutage
        expr: min by (job, dependency) (avg_over_time(monitor_dependency_up[5m]) and monitor_dependency_up) < 0.5
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: A worker is waiting for {{ $labels.dependency }}.
          runbook: docs/monitoring.md#monitorwaitingoutoutage

      - alert: MonitorRelayStuck
        expr: job:monitor_outbox_oldest_age_seconds:max > 120
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Alerts are waiting in the store and not reaching the alerts topic.
          runbook: docs/monitoring.md#monitorrelaystuck

      - alert: MonitorWebhookStuck
        expr: max by (job, receiver) (monitor_webhook_oldest_age_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Messages are not reaching the webhook {{ $labels.receiver }}.
          runbook: docs/monitoring.md#monitorwebhookstuck

      - alert: MonitorAcuteCaseUnseen
        expr: max by (job) (monitor_unseen_acute_oldest_age_seconds) > 15 * 60
        labels: {severity: critical}
        annotations:
          summary: No one has looked at an acute case for over 15 minutes.
          runbook: docs/monitoring.md#monitoracutecaseunseen

      - alert: MonitorCasesWaiting
        expr: max by (job) (monitor_open_case_oldest_age_seconds) > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: A case has awaited a decision for over two days.
          runbook: docs/monitoring.md#monitorcaseswaiting

      # A busy feed that stops, any feed that stays silent for long, or one that never began.
      - alert: MonitorFeedSilent
        expr: |
          (
            (job:monitor_silence_seconds:since_last_writing > 15 * 60) / 3600
              * last_over_time(job:monitor_writings:increase1h_while_flowing[1d]) > 100
            or job:monitor_silence_seconds:since_last_writing > 12 * 3600
            or max_over_time(job:monitor_last_writing_timestamp_seconds:max[7d]) == 0
              and job:monitor_last_writing_timestamp_seconds:max offset 1h
          )
          and job:monitor_last_writing_timestamp_seconds:max
          unless on (job) max by (job, dependency) (monitor_dependency_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No writings are being counted.
          runbook: docs/monitoring.md#monitorfeedsilent

      - alert: MonitorCollectorQuiet
        expr: |
          avg_over_time(up{job="erisk-collector"}[10m]) < 0.5
          or avg_over_time(monitor_collector_up[10m]) < 0.5
          or time() - monitor_collector_last_record_timestamp_seconds > 12 * 3600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The collector on {{ $labels.instance }} has gone quiet.
          runbook: docs/monitoring.md#monitorcollectorquiet

      # For each worker, since a sum would hide one stalled worker among many.
      - alert: MonitorLagging
        expr: |
          monitor_lag_records > 5 * 60 * worker:monitor_records:rate5m
          unless predict_linear(monitor_lag_records[10m], 3600) <= 0
          unless ignoring (dependency) monitor_dependency_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A worker on {{ $labels.instance }} is behind the feed, and will not catch up within an hour.
          runbook: docs/monitoring.md#monitorlagging

      # Offsets mostly go missing as a worker starts, before its first scrape, where increase() sees nothing.
      - alert: MonitorOffsetsLost
        expr: |
          sum by (job) (
            increase(monitor_lost_offsets_total[1h]) > 0
            or monitor_lost_offsets_total > 0 unless last_over_time(monitor_lost_offsets_total[1d] offset 1h)
          )
        labels: {severity: critical}
        annotations:
          summary: Records that the service expected are gone.
          runbook: docs/monitoring.md#monitoroffsetslost

      - alert: MonitorDamagedState
        expr: |
          sum by (job) (
            increase(monitor_damaged_states_total[1h]) > 0
            or monitor_damaged_states_total > 0
              unless last_over_time(monitor_damaged_states_total[1d] offset 1h)
          )
        labels: {severity: critical}
        annotations:
          summary: The stored evidence of some users was damaged, and has started afresh.
          runbook: docs/monitoring.md#monitordamagedstate

      # A steady feed loses about one user in 2,000 an hour. The first sweep can come before the first scrape.
      - alert: MonitorMassExpiry
        expr: |
          sum by (job) (
            increase(monitor_expired_users_total[1h]) > 0
            or monitor_expired_users_total unless last_over_time(monitor_expired_users_total[1d] offset 1h)
          ) > 20 + max by (job) (monitor_stored_users) / 20
        labels: {severity: warning}
        annotations:
          summary: Expiry has erased a large share of the users within an hour.
          runbook: docs/monitoring.md#monitormassexpiry

      - alert: MonitorRejecting
        expr: |
          (job:monitor_faulty_records:increase1h >= 10)
          / (job:monitor_faulty_records:increase1h + job:monitor_writings:increase1h) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the last hour's records were not writings.
          runbook: docs/monitoring.md#monitorrejecting

      - alert: MonitorUnknownText
        expr: job:monitor_uninformative_writings:increase1h / (job:monitor_writings:increase1h >= 100) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Most writings hold no term that the model knows.
          runbook: docs/monitoring.md#monitorunknowntext

      # Per writing, so that a busy hour is no flood. The second test needs no history. 20 allows for chance.
      - alert: MonitorAlertFlood
        expr: |
          job:monitor_alerts:increase1h
            > 20 + 3 * job:monitor_alerts_per_writing:usual * job:monitor_writings:increase1h
            and job:monitor_history:present1d
          or job:monitor_alerts:increase1h > 20 + job:monitor_active_users:max / 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Far more alerts are being raised than this feed gives cause for.
          runbook: docs/monitoring.md#monitoralertflood

      - alert: MonitorAlertDrought
        expr: |
          job:monitor_alerts:increase6h
            < (job:monitor_alerts_per_writing:usual * job:monitor_writings:increase6h >= 20) / 10
          and job:monitor_history:present1d
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Writings are counted, but raise under a tenth of the usual alerts.
          runbook: docs/monitoring.md#monitoralertdrought

      # One user's risks are much alike, so it takes many users, and not only many writings, to show a drift.
      - alert: MonitorScoreDrift
        expr: |
          job:monitor_risk_drift:distance6h > 0.15
          and job:monitor_writings:increase6h >= 1000
          and job:monitor_active_users:max >= 500
          and job:monitor_history:present1d
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The distribution of risk has moved away from its usual shape.
          runbook: docs/monitoring.md#monitorscoredrift
