name: flakeband
description: Run the tests, publish their reports, and let only known flakes through.

inputs:
  run:
    description: The test command, run by bash.
    required: true
  report:
    description: Where the command writes its reports; one file, folder or glob a line.
    required: true
  url:
    description: The flakeband server.
    required: true
  token:
    description: A token that may publish, if the server asks for one.
    default: ""
  project:
    description: The project; the repository by default.
    default: ""
  env:
    description: The environment. Give each leg of a matrix its own, and shards the same.
    default: ""
  working-directory:
    description: Where the command runs.
    default: .

runs:
  using: composite
  steps:
    # From this action's own checkout, so the action's version pins the sidecar's.
    - name: Install flakeband
      shell: bash
      run: |
        python=$(command -v python3 || command -v python)
        "$python" -m venv "$RUNNER_TEMP/flakeband"
        bin=$RUNNER_TEMP/flakeband/bin
        [ -d "$bin" ] || bin=$RUNNER_TEMP/flakeband/Scripts
        "$bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH/../../.."
        echo "FLAKEBAND_PROGRAM=$bin/flakeband" >> "$GITHUB_ENV"

    - name: Restore the spool and the cached list
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/flakeband-state
        key: flakeband-${{ github.job }}-${{ inputs.env }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: flakeband-${{ github.job }}-${{ inputs.env }}-

    # Inputs arrive as variables, so that none of them is read as part of this script.
    - name: Run the tests
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FLAKEBAND_URL: ${{ inputs.url }}
        FLAKEBAND_TOKEN: ${{ inputs.token }}
        FLAKEBAND_PROJECT: ${{ inputs.project }}
        FLAKEBAND_ENV: ${{ inputs.env }}
        FLAKEBAND_STATE_DIR: ${{ runner.temp }}/flakeband-state
        TEST_COMMAND: ${{ inputs.run }}
        TEST_REPORTS: ${{ inputs.report }}
      run: |
        reports=()
        while read -r pattern; do
          if [ -n "$pattern" ]; then reports+=(--report "$pattern"); fi
        done <<< "$TEST_REPORTS"
        exec "$FLAKEBAND_PROGRAM" run "${reports[@]}" -- bash -eo pipefail -c "$TEST_COMMAND"

    - name: Keep the spool and the cached list
      if: always()
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/flakeband-state
        key: flakeband-${{ github.job }}-${{ inputs.env }}-${{ github.run_id }}-${{ github.run_attempt }}
