# The stored states in this folder were made with this config. Never change it.
name: fixture
shards: 2
notify: [{webhook: "http://127.0.0.1:${WEBHOOK_PORT}"}]
sources:
  fixture-events: {time: ts, idle: never}
metrics:
  errors:
    by: [service]
    model: proportion
    value: failed
    half_life: never
    alerts:
      spike: proportion > 10%
      high: {kind: threshold, when: proportion > 10%}
  traffic: {model: rate, half_life: 1m, alerts: {low: rate < 5}}
  latency: {model: normal, value: took, half_life: never, alerts: {slow: mean > 100}}
  spread: {model: lognormal, value: took}
experiments:
  by_event: {arm: arm, control: a, model: proportion, value: bought}
  by_user: {unit: user, arm: arm, control: a, model: proportion, outcome: bought, within: 5s}
