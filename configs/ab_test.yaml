# An A/B test in which a user is a subject, and assignments and orders are separate events.
#
#   streamer replay configs/ab_test.yaml configs/clicks.jsonl.gz
name: product

sources:
  clicks:
    time: timestamp
    step: 1m
    grace: 5m

experiments:
  checkout:
    unit: userId
    assigned: event = 'Experiment Viewed'
    arm: properties.variation_name
    control: old
    split: {old: 1, new: 1}
    model: proportion
    outcome: event = 'Order Completed'
    within: 1d
    min_duration: 7d
    guardrails:
      revenue: {model: normal, outcome: event = 'Order Completed', value: properties.total, margin: 5%}
