global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: flakeband
    # By address, so that every worker of a scaled service is scraped.
    dns_sd_configs:
      - names: [gateway, scorer, quarantine, triage, notifier, history]
        type: A
        port: 8420
