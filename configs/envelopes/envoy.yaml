# An Envoy or Istio access log in JSON. The keys are whatever the log's format calls them.
#
#   streamer replay configs/envelopes/envoy.yaml configs/envelopes/envoy.jsonl
sources:
  access:
    time: start_time
    grace: 30s  # a line is written when its request ends, so allow for the slowest

metrics:
  errors:
    where: response_code > 0  # 0 is a client that left first
    by: {cluster: upstream_cluster}
    model: proportion
    value: response_code >= 500
  upstream_ms:
    model: normal
    value: upstream_service_time  # in quotes or not
    missing: skip  # it is "-" or null when no upstream answered
