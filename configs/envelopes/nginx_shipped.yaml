# The same log from a shipper such as Fluent Bit, which wraps each line as a string beside its own fields.
#
#   streamer replay configs/envelopes/nginx_shipped.yaml configs/envelopes/nginx_shipped.jsonl
sources:
  access:
    unwrap: log  # or message
    time: log.time_local

metrics:
  errors:
    where: log.status <> 499  # a line of plain text has no status, and is passed over
    by: {app: 'kubernetes.labels."app.kubernetes.io/name"'}
    model: proportion
    value: log.status >= 500
