# Copy to .github/workflows/, and set these in the repository:
#   variables  FLAKEBAND_SOURCE (git+https://…/flakeband.git@TAG), OPENAI_BASE_URL, FLAKEBAND_URL
#   secrets    OPENAI_API_KEY, FLAKEBAND_TOKEN
name: skills
on:
  pull_request:
  schedule:
    - cron: "17 2 * * *"

permissions:
  contents: read

jobs:
  # One job for both stages, so that the nights' evidence counts for pull requests.
  skills:
    runs-on: ubuntu-latest
    env:
      OPENAI_BASE_URL: ${{ vars.OPENAI_BASE_URL }}
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      FLAKEBAND_URL: ${{ vars.FLAKEBAND_URL }}
      FLAKEBAND_TOKEN: ${{ secrets.FLAKEBAND_TOKEN }}
    steps:
      - uses: actions/checkout@v4
        with:
          # --changed-skills needs the merge base.
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install --quiet "flakeband[skills] @ $SOURCE"
        env:
          SOURCE: ${{ vars.FLAKEBAND_SOURCE }}
      - name: Changed skills
        if: github.event_name == 'pull_request'
        run: flakeband skills run skills --source real --report ci --changed-skills
      - name: Every skill
        if: github.event_name == 'schedule'
        run: flakeband skills run skills --source real --report ci --no-cache
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: skill-reports
          path: .flakeband/skills
          include-hidden-files: true
          if-no-files-found: ignore
