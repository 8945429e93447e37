# To feed it the sample events from the host:
#
#   KAFKA_BOOTSTRAP=127.0.0.1:9092 streamer send deploy/compose/streamer.yaml configs/requests.jsonl.gz
name: shop
kafka:
  bootstrap: ${KAFKA_BOOTSTRAP}
public_url: http://localhost:9464
notify:
  - alertmanager: http://alertmanager:9093

sources:
  requests:
    time: ts

metrics:
  errors:
    by: [service]
    model: proportion
    value: status >= 500
    half_life: 10m
    alerts:
      spike: proportion > 2%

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
