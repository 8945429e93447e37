# Watches a shop's requests on Kafka. Start it on several machines to share the work.
#
#   KAFKA_BOOTSTRAP=localhost:9092 streamer run configs/kafka.yaml
name: shop
kafka:
  bootstrap: ${KAFKA_BOOTSTRAP}
notify:
  - alertmanager: http://localhost:9093

sources:
  requests:
    topics: [http-requests]
    time: ts

metrics:
  errors:
    where: path <> '/health'
    by: [service]
    model: proportion
    value: status >= 500
    half_life: 10m
    alerts:
      spike:
        when: proportion > 2%
        alert_labels: {severity: page}
        annotations: {runbook: "https://wiki.example.org/{{ labels.service }}"}
      over_budget:
        kind: threshold
        when: proportion > 1%
        probability: 0.99
        for: 2m
        alert_labels: {severity: ticket}
  # A latency objective is a proportion.
  slow:
    by: [service]
    model: proportion
    value: duration_ms > 300
    half_life: 10m
    alerts:
      objective: proportion > 5%
  orders:
    where: path = '/checkout'
    model: rate
    per: 1m
    half_life: 5m
    alerts:
      drought: {when: rate < 20, false_alarm_every: 90d, during: Mon-Fri 08:00-20:00 Europe/Paris}
