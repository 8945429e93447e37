name: demo
sources:
  requests: {time: ts, grace: 500ms}
  clicks: {time: ts, grace: 500ms}
metrics:
  errors:
    source: requests
    by: [service]
    model: proportion
    value: status >= 500
    half_life: 2s
    alerts:
      spike: proportion > 2%
  latency:
    source: requests
    by: [service]
    model: normal
    value: duration_ms
    half_life: 2s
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
