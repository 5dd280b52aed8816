# One group, because later rules read earlier ones.
groups:
  - name: erisk-monitor-recording
    rules:
      # Everything that a worker takes off the topic, whether or not it counts.
      - record: worker:monitor_records:rate5m
        expr: |
          rate(monitor_writings_total[5m])
          + rate(monitor_duplicates_total[5m])
          + rate(monitor_forgotten_writings_total[5m])
          + (rate(monitor_ignored_records_total[5m]) or 0 * rate(monitor_writings_total[5m]))
          + (rate(monitor_deletions_total[5m]) or 0 * rate(monitor_writings_total[5m]))
          + sum without (reason) (rate(monitor_rejects_total[5m]))

      - record: job:monitor_writings:increase1h
        expr: sum by (job) (increase(monitor_writings_total[1h]))
      - record: job:monitor_writings:increase6h
        expr: sum by (job) (increase(monitor_writings_total[6h]))
      # Acute alerts follow no budget, and would hide a model that has fallen silent.
      - record: job:monitor_alerts:increase1h
        expr: sum by (job) (increase(monitor_alerts_by_reason_total{reason!="acute"}[1h]))
      - record: job:monitor_alerts:increase6h
        expr: sum by (job) (increase(monitor_alerts_by_reason_total{reason!="acute"}[6h]))
      - record: job:monitor_uninformative_writings:increase1h
        expr: sum by (job) (increase(monitor_uninformative_writings_total[1h]))
      # Deleted authors and Kafka's tombstones are part of a sound feed.
      - record: job:monitor_faulty_records:increase1h
        expr: sum by (job) (increase(monitor_rejects_total{reason!~"deleted_user|no_value"}[1h]))

      # Every worker reports these for the whole store.
      - record: job:monitor_active_users:max
        expr: max by (job) (monitor_active_users)
      - record: job:monitor_outbox_oldest_age_seconds:max
        expr: max by (job) (monitor_outbox_oldest_age_seconds)

      # A restart sets the gauge back to 0, so the silence is measured from the most that it has been.
      - record: job:monitor_last_writing_timestamp_seconds:max
        expr: max by (job) (monitor_last_writing_timestamp_seconds)
      - record: job:monitor_silence_seconds:since_last_writing
        expr: time() - (max_over_time(job:monitor_last_writing_timestamp_seconds:max[7d]) > 0)
      # Has no samples during a silence, so its last one tells how busy the feed was before.
      - record: job:monitor_writings:increase1h_while_flowing
        expr: job:monitor_writings:increase1h and job:monitor_silence_seconds:since_last_writing < 300

      # "Usual" is a week's median, which neither a new store's first burst nor a fault of a day or two moves.
      - record: job:monitor_alerts_per_writing:ratio6h
        expr: job:monitor_alerts:increase6h / (job:monitor_writings:increase6h > 0)
      - record: job:monitor_alerts_per_writing:usual
        expr: quantile_over_time(0.5, job:monitor_alerts_per_writing:ratio6h[7d])
      - record: job_le:monitor_risk_share:ratio6h
        expr: |
          sum by (job, le) (increase(monitor_risk_bucket[6h]))
          / on (job) group_left () (sum by (job) (increase(monitor_risk_bucket{le="+Inf"}[6h])) > 0)
      # The widest gap between two cumulative distributions: Kolmogorov and Smirnov's distance.
      - record: job:monitor_risk_drift:distance6h
        expr: |
          max by (job) (abs(
            job_le:monitor_risk_share:ratio6h - quantile_over_time(0.5, job_le:monitor_risk_share:ratio6h[7d])
          ))
      # Exists once the feed has a day behind it. Until then nothing is usual.
      - record: job:monitor_history:present1d
        expr: present_over_time(job:monitor_alerts_per_writing:ratio6h[6d] offset 1d)
