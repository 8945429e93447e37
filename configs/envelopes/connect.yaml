# Kafka Connect's JsonConverter with schemas on, which puts each row under `payload`.
#
#   streamer replay configs/envelopes/connect.yaml configs/envelopes/connect.jsonl
sources:
  orders:
    time: payload.created  # with schemas off, leave out "payload." everywhere

metrics:
  basket:
    by: {country: payload.country}
    model: normal
    # Set decimal.format=NUMERIC on the converter. Otherwise a decimal is base64, and is rejected as the last sample is.
    value: payload.total
