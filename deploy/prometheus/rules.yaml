# Alerts on the service's own health. They expect its workers in a job called bayes-streamer.
# With several services, give each a job whose name begins so.
groups:
  - name: bayes-streamer
    rules:
      - alert: StreamerAbsent
        expr: absent(up{job=~"bayes-streamer.*"})
        for: 5m
        labels: {severity: page}
        annotations: {summary: Prometheus knows of no worker.}
      - alert: StreamerDown
        expr: max by (job) (up{job=~"bayes-streamer.*"}) == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "No worker of {{ $labels.job }} answers."}
      - alert: StreamerWorkerDown
        expr: up{job=~"bayes-streamer.*"} == 0 and on (job) max by (job) (up) == 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} does not answer."}
      - alert: StreamerNotReady
        expr: streamer_ready == 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} is not ready; its /readyz says why."}
      - alert: StreamerStuck
        expr: streamer_stuck == 1
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} is making no progress."}
      - alert: StreamerShardsUnheld
        expr: max by (job) (streamer_shards) - sum by (job) (streamer_shards_held) > 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: "No worker that answers holds {{ $value }} of the shards, whose streams cannot alert."}
      # A source's series move between workers, so these rules leave `instance` out.
      - alert: StreamerLagging
        expr: >-
          max by (job, source) (streamer_lag_events)
          > 100 + 60 * sum by (job, source) (rate(streamer_events_total[5m]))
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.source }} has more events waiting than are read in a minute."}
      - alert: StreamerTimeStandsStill
        expr: >-
          max by (job, source) (changes(streamer_watermark_timestamp_seconds[15m])) == 0
          and sum by (job, source) (rate(streamer_events_total[15m])) > 0
        for: 15m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.source }} gets events, but closes no step. Is a partition behind?"}
      - alert: StreamerRejectingEvents
        expr: >-
          sum by (job, source) (rate(streamer_rejected_events_total[5m]))
          / sum by (job, source) (rate(streamer_events_total[5m])) > 0.01
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.source }} rejects over 1% of its events; /api/v1/rejected says why."}
      - alert: StreamerLateEvents
        expr: >-
          sum by (job, source) (rate(streamer_late_events_total[5m]))
          / sum by (job, source) (rate(streamer_events_total[5m])) > 0.05
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Over 5% of the events of {{ $labels.source }} are late; raise its grace."}
      - alert: StreamerLostEvents
        expr: sum by (job, source) (increase(streamer_lost_events_total[1h])) > 0
        labels: {severity: ticket}
        annotations: {summary: "Events of {{ $labels.source }} were deleted before they were read."}
      # An idle service needs no new snapshot.
      - alert: StreamerSnapshotOld
        expr: >-
          streamer_snapshot_age_seconds > 1800 and streamer_shards_held > 0
          and on (job) sum by (job) (rate(streamer_events_total[5m])) > 0
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} has no recent snapshot, so its log grows and a restore slows."}
      - alert: StreamerAlertsUndelivered
        expr: streamer_undelivered_alerts > 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: "A receiver is not taking the alerts of {{ $labels.instance }}."}
      - alert: StreamerSeriesCapped
        expr: sum by (job, metric) (streamer_omitted_streams) > 0
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "{{ $value }} streams of {{ $labels.metric }} are not in Prometheus; raise max_series."}
