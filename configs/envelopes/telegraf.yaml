# Telegraf with data_format = "json". Its default, the line protocol, cannot be read.
#
#   streamer replay configs/envelopes/telegraf.yaml configs/envelopes/telegraf.jsonl
sources:
  telegraf:
    time: timestamp  # in seconds, or whatever json_timestamp_units says
    step: 10s

metrics:
  packet_loss:
    where: name = 'ping'
    by: {target: tags.url}
    model: proportion
    # These count one interval's packets. A counter that only grows must be made into differences first.
    trials: fields.packets_transmitted
    value: fields.packets_transmitted - fields.packets_received
