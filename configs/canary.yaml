# Compares a canary with the stable version, for each rollout. The gates in deploy/ ask for its verdict.
#
#   streamer replay configs/canary.yaml configs/requests.jsonl.gz
name: releases

sources:
  requests:
    time: ts

experiments:
  canary:
    where: service = 'checkout'
    by: [rollout]
    arm: track
    control: stable
    model: proportion
    value: status >= 500
    better: lower
    margin: 20%
    guardrails:
      latency: {model: lognormal, value: duration_ms, better: lower, margin: 10%}
