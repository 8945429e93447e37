# CloudEvents in structured mode, where a record's value is the whole event.
#
#   streamer replay configs/envelopes/cloudevents.yaml configs/envelopes/cloudevents.jsonl
sources:
  parcels:
    time: time  # it is optional in CloudEvents; leave this out to use the Kafka record's time

metrics:
  late:
    where: type = 'org.example.parcel.delivered'
    by: {depot: source}
    model: proportion
    value: data.late  # data_base64 cannot be read
