apiVersion: 1
datasources:
  - name: flakeband history
    uid: flakeband-clickhouse
    type: grafana-clickhouse-datasource
    jsonData:
      host: clickhouse
      port: 9000
      protocol: native
      username: grafana
      defaultDatabase: flakeband
    secureJsonData:
      password: $CLICKHOUSE_GRAFANA_PASSWORD
  - name: flakeband metrics
    uid: flakeband-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
