# Copy to .github/workflows/, and replace YOUR-ORG with where you keep flakeband.
name: tests
on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  unit:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4
        with:
          # The gate works at any depth. All of the history lets it name authors.
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install pytest
      - uses: YOUR-ORG/flakeband/deploy/ci/github@main
        with:
          run: pytest --junitxml=junit.xml
          report: junit.xml
          rerun: true
          url: ${{ vars.FLAKEBAND_URL }}
          token: ${{ secrets.FLAKEBAND_TOKEN }}
          env: linux-python${{ matrix.python }}
