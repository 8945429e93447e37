apiVersion: 1
providers:
  - {name: bayes-streamer, type: file, options: {path: /etc/dashboards}}
