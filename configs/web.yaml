# Watches web requests without a broker: events come by HTTP, and the state is kept in SQLite.
#
#   streamer replay configs/web.yaml configs/requests.jsonl.gz
#   streamer run configs/web.yaml
name: web

sources:
  requests:
    time: ts

metrics:
  errors:
    where: path <> '/health'
    by: [service]
    model: proportion
    value: status >= 500
    half_life: 10m
    alerts:
      spike: proportion > 2%
  traffic:
    model: rate
    per: 1m
    half_life: 10m
    alerts:
      drought: rate < 100
  latency:
    by: [service]
    model: lognormal
    value: duration_ms
