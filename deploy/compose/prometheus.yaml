global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [rules.yaml]
alerting:
  alertmanagers:
    - static_configs: [{targets: ["alertmanager:9093"]}]
scrape_configs:
  - job_name: bayes-streamer
    static_configs: [{targets: ["worker-1:9464", "worker-2:9464"]}]
