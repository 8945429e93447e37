# Telegraf's batch form, in which one record holds a list of metrics.
#
#   streamer replay configs/envelopes/telegraf_batch.yaml configs/envelopes/telegraf_batch.jsonl
sources:
  telegraf:
    unwrap: metrics  # each element becomes an event, and stands where the list stood
    time: metrics.timestamp
    step: 10s

metrics:
  packet_loss:
    where: metrics.name = 'ping'
    by: {target: metrics.tags.url}
    model: proportion
    trials: metrics.fields.packets_transmitted
    value: metrics.fields.packets_transmitted - metrics.fields.packets_received
