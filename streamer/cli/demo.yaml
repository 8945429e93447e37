name: demo
sources:
  requests:
    time: ts
    grace: 500ms
metrics:
  errors:
    by: [service]
    model: proportion
    value: status >= 500
    half_life: 2s
    alerts:
      spike: proportion > 2%
  latency:
    by: [service]
    model: normal
    value: duration_ms
    half_life: 2s
