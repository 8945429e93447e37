# Debezium's MongoDB connector, with schemas off. The whole document is extended JSON inside a string.
#
#   streamer replay configs/envelopes/debezium_mongodb.yaml configs/envelopes/debezium_mongodb.jsonl
sources:
  carts:
    time: source.ts_ms
    unwrap: after

metrics:
  items:
    where: op = 'c'
    by: {shop: after.shop}
    model: rate
    value: after.items."$numberLong"
    exposure: 1  # so the rate is items for each cart
