# Debezium after its ExtractNewRecordState transform, with add.fields=op,source.ts_ms and deletes rewritten.
#
#   streamer replay configs/envelopes/debezium_flattened.yaml configs/envelopes/debezium_flattened.jsonl
sources:
  signups:
    time: __source_ts_ms

metrics:
  verified:
    where: __op = 'c'  # NOT __deleted would count updates too
    by: [plan]
    model: proportion
    value: verified  # MySQL's 1 and 0 are true and false
