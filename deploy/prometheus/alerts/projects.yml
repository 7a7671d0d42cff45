# For a project's team.
# Each alert has a section of its name in docs/runbook.md, and tests in ../tests.
groups:
  - name: flakeband-projects
    rules:
      # Three days outlast a weekend. After two weeks a project is taken to have left.
      - alert: FlakebandProjectSilent
        expr: >-
          time() - max by (project) (flakeband_project_last_job_timestamp_seconds)
          > 3 * 86400 < 14 * 86400
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.project }} has published no job for three days"
          runbook: docs/runbook.md#flakebandprojectsilent

      - alert: FlakebandBudgetExceeded
        expr: >-
          min by (project) (flakeband_project_expected_green_ratio{quarantine="without"})
          < max by (project) (flakeband_project_green_target_ratio)
        for: 6h
        labels: {severity: ticket}
        annotations:
          summary: Flakes leave fewer builds of {{ $labels.project }} green than its budget wants
          runbook: docs/runbook.md#flakebandbudgetexceeded

      - alert: FlakebandQuarantineGrowing
        expr: >-
          max by (project) (flakeband_project_quarantined_tests)
          >= 5 + 1.25 * max by (project) (last_over_time(flakeband_project_quarantined_tests[1d] offset 7d))
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: The quarantine of {{ $labels.project }} has grown by over a quarter in a week
          runbook: docs/runbook.md#flakebandquarantinegrowing

      - alert: FlakebandRedTestOverdue
        expr: max by (project) (flakeband_project_overdue_tests{band="red"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: A red test of {{ $labels.project }} is past its deadline with no verdict
          runbook: docs/runbook.md#flakebandredtestoverdue

      - alert: FlakebandBadBoard
        expr: max by (project) (flakeband_project_flagged_boards) > 0
        labels: {severity: ticket}
        annotations:
          summary: A board of {{ $labels.project }} is flagged as bad
          runbook: docs/runbook.md#flakebandbadboard
