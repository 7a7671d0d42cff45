# For `promtool test rules`. Each alert fires for one series or moment, and is quiet for another.
rule_files: [../alerts/projects.yml]
evaluation_interval: 1h

tests:
  - interval: 1h
    input_series:
      - {series: 'flakeband_project_last_job_timestamp_seconds{project="shop"}', values: -248000x9}
      - {series: 'flakeband_project_last_job_timestamp_seconds{project="old"}', values: -2000000x9}
    alert_rule_test:
      - {alertname: FlakebandProjectSilent, eval_time: 2h, exp_alerts: []}
      - alertname: FlakebandProjectSilent
        eval_time: 5h
        exp_alerts:
          - exp_labels: {severity: ticket, project: shop}
            exp_annotations:
              summary: shop has published no job for three days
              runbook: docs/runbook.md#flakebandprojectsilent

  - interval: 1h
    input_series:
      - series: 'flakeband_project_expected_green_ratio{project="shop",quarantine="without"}'
        values: 0.95x6 0.8x9
      - {series: 'flakeband_project_green_target_ratio{project="shop"}', values: 0.9x16}
    alert_rule_test:
      - {alertname: FlakebandBudgetExceeded, eval_time: 12h, exp_alerts: []}
      - alertname: FlakebandBudgetExceeded
        eval_time: 14h
        exp_alerts:
          - exp_labels: {severity: ticket, project: shop}
            exp_annotations:
              summary: Flakes leave fewer builds of shop green than its budget wants
              runbook: docs/runbook.md#flakebandbudgetexceeded

  - interval: 1h
    input_series:
      - {series: 'flakeband_project_quarantined_tests{project="shop"}', values: 8x80 20x95}
      - {series: 'flakeband_project_quarantined_tests{project="large"}', values: 80x80 92x95}
    alert_rule_test:
      - {alertname: FlakebandQuarantineGrowing, eval_time: 6d, exp_alerts: []}
      - alertname: FlakebandQuarantineGrowing
        eval_time: 7d2h
        exp_alerts:
          - exp_labels: {severity: ticket, project: shop}
            exp_annotations:
              summary: The quarantine of shop has grown by over a quarter in a week
              runbook: docs/runbook.md#flakebandquarantinegrowing

  - interval: 1h
    input_series:
      - {series: 'flakeband_project_overdue_tests{project="shop",band="orange"}', values: 2x9}
      - {series: 'flakeband_project_overdue_tests{project="shop",band="red"}', values: 0x4 1x4}
      - {series: 'flakeband_project_flagged_boards{project="shop"}', values: 0x4 1x4}
    alert_rule_test:
      - {alertname: FlakebandRedTestOverdue, eval_time: 3h, exp_alerts: []}
      - alertname: FlakebandRedTestOverdue
        eval_time: 6h
        exp_alerts:
          - exp_labels: {severity: ticket, project: shop}
            exp_annotations:
              summary: A red test of shop is past its deadline with no verdict
              runbook: docs/runbook.md#flakebandredtestoverdue
      - {alertname: FlakebandBadBoard, eval_time: 3h, exp_alerts: []}
      - alertname: FlakebandBadBoard
        eval_time: 6h
        exp_alerts:
          - exp_labels: {severity: ticket, project: shop}
            exp_annotations:
              summary: A board of shop is flagged as bad
              runbook: docs/runbook.md#flakebandbadboard
