# CloudEvents in binary mode, where the value is only the data and the attributes are Kafka headers. A file has no
# headers, so the samples have them as fields.
#
#   streamer replay configs/envelopes/cloudevents_binary.yaml configs/envelopes/cloudevents_binary.jsonl
sources:
  parcels:
    headers: [ce_type, ce_source, ce_time]  # each becomes a field
    time: ce_time

metrics:
  late:
    where: ce_type = 'org.example.parcel.delivered'
    by: {depot: ce_source}
    model: proportion
    value: late
