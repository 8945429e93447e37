# Snowplow's enriched events, after an analytics SDK has made JSON of them. The tab-separated form cannot be read.
#
#   streamer replay configs/envelopes/snowplow.yaml configs/envelopes/snowplow.jsonl
sources:
  enriched:
    time: derived_tstamp

metrics:
  played_to_the_end:
    where: event_name = 'event' AND se_category = 'video'
    by:
      variant: contexts_org_example_experiment_1[0].variant  # a context is a list
    model: proportion
    value: se_action = 'complete'
