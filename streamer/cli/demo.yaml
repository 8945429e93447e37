name: demo
sources:
  requests: {time: ts, grace: 0}
  clicks: {time: ts, grace: 0}
metrics:
  errors:
    source: requests
    by: [service, region]
    model: proportion
    value: status >= 500
    prior: {alpha: 1, beta: 50}
    half_life: 3s
    alerts:
      spike: proportion > 2%
  latency:
    source: requests
    by: [service]
    model: lognormal
    value: duration_ms
    half_life: 3s
experiments:
  checkout_page:
    source: clicks
    unit: user
    assigned: event = 'viewed'
    arm: page
    control: old
    split: {old: 1, new: 1}
    model: proportion
    outcome: event = 'ordered'
    within: 2s
