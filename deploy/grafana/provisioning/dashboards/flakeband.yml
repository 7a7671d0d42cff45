apiVersion: 1
providers:
  - name: flakeband
    folder: flakeband
    type: file
    options:
      path: /etc/grafana/dashboards
