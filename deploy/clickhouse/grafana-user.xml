<!-- Grafana may read flakeband's database, and nothing else. -->
<clickhouse>
  <profiles>
    <grafana>
      <readonly>1</readonly>
      <constraints>
        <!-- Its driver sets this on every query. -->
        <max_execution_time><changeable_in_readonly/></max_execution_time>
      </constraints>
    </grafana>
  </profiles>
  <users>
    <grafana>
      <password from_env="CLICKHOUSE_GRAFANA_PASSWORD"/>
      <networks><ip>::/0</ip></networks>
      <profile>grafana</profile>
      <grants><query>GRANT SELECT ON flakeband.*</query></grants>
    </grafana>
  </users>
</clickhouse>
