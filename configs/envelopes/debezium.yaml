# Debezium's change events for a table of payments. The `schema` beside each `payload` is left out of the samples.
#
#   streamer replay configs/envelopes/debezium.yaml configs/envelopes/debezium.jsonl
sources:
  payments:
    time: payload.source.ts_ms  # when the database changed; payload.ts_ms is when Debezium read it
    unwrap: payload.after.details  # a JSON column arrives as a string

metrics:
  # A row gives a message each time it changes, and again in every snapshot (op 'r'). So count inserts...
  amount:
    where: payload.op = 'c'
    model: normal
    value: payload.after.amount  # with decimal.handling.mode set to string or double
  risky:
    where: payload.op = 'c'
    model: proportion
    value: payload.after.details.risk > 0.5
  # ...or one change of state. In PostgreSQL, `before` needs REPLICA IDENTITY FULL.
  declined:
    where: payload.op = 'u' AND payload.before.status = 'pending' AND payload.after.status <> 'pending'
    model: proportion
    value: payload.after.status = 'declined'
