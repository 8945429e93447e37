# Segment's and RudderStack's `track` events. An order does not say which variation its user saw, so the experiment
# joins the two by user.
#
#   streamer replay configs/envelopes/segment.yaml configs/envelopes/segment.jsonl
sources:
  tracks:
    time: timestamp  # the one that is corrected for the device's clock
    step: 1m
    grace: 10m  # devices that were offline deliver late

metrics:
  revenue:
    where: event = 'Order Completed'
    model: normal
    value: properties.revenue  # 19.5 and "19.5" are the same

experiments:
  checkout:
    unit: anonymousId  # userId is missing until a login
    # It is sent on every view, but a user counts once, in the first arm seen.
    assigned: event = 'Experiment Viewed' AND properties.experiment_id = 'checkout'
    arm: properties.variation_name
    control: old
    model: proportion
    outcome: event = 'Order Completed'
    within: 30m
