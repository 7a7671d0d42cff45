# Alerts show on Alertmanager's page. To be told of them, give the receivers your own settings:
#
#   - name: on-call
#     webhook_configs:
#       - url: https://alerts.example.com/hook
route:
  receiver: tickets
  group_by: [alertname, project]
  repeat_interval: 24h
  routes:
    - matchers: [severity = page]
      receiver: on-call
      repeat_interval: 4h

receivers:
  - name: on-call
  - name: tickets

inhibit_rules:
  # Lag and silence follow from these two, and tell nothing more.
  - source_matchers: ['alertname =~ "FlakebandServiceDown|FlakebandStoreAway"']
    target_matchers: ['alertname =~ "FlakebandConsumerLag|FlakebandProjectSilent"']
