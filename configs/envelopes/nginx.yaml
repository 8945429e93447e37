# An nginx access log in JSON. Give log_format the option escape=json, or a quote in a request breaks its line.
#
#   streamer replay configs/envelopes/nginx.yaml configs/envelopes/nginx.jsonl
sources:
  access:
    time: time_local  # time_iso8601 and msec can be read too

metrics:
  errors:
    where: status <> 499  # a client that left first
    by: [host]
    model: proportion
    value: status >= 500
  # After a retry or a redirect, an upstream field is a list in one string: "502, 200" or "0.008 : 0.120".
  retried:
    where: upstream_status IS NOT NULL
    model: proportion
    value: contains(upstream_status, ',')
  last_upstream_ms:
    model: normal
    value: 1000 * regexp_extract(upstream_response_time, '[0-9.]+$')
    missing: skip
