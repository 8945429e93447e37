# Alerts show at http://localhost:9093. Give the receiver a slack_configs, pagerduty_configs or the like to be told of them.
route:
  receiver: team
  group_by: [alertname, metric]
  group_wait: 5s
receivers:
  - name: team
