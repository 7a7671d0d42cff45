# Set these in the project's CI/CD variables:
#   FLAKEBAND_SOURCE  git+https://…/flakeband.git@TAG, or the address of a wheel
#   FLAKEBAND_URL     the server
#   FLAKEBAND_TOKEN   masked; only if the server asks for one
unit:
  image: python:3.12
  variables:
    FLAKEBAND_STATE_DIR: $CI_PROJECT_DIR/.flakeband
    # The gate works at any depth. All of the history lets it name authors.
    GIT_DEPTH: "0"
  # The spool and the cached list outlive the job.
  cache:
    key: flakeband-$CI_JOB_NAME_SLUG
    paths: [.flakeband]
    when: always
  script:
    # The sidecar gets an environment of its own, so it changes none of the project's packages.
    - pip install --quiet uv pytest
    - UV_TOOL_BIN_DIR=/usr/local/bin uv tool install --python '>=3.11' "$FLAKEBAND_SOURCE"
    - flakeband run --rerun --report junit.xml -- pytest --junitxml=junit.xml
  artifacts:
    when: always
    reports:
      junit: junit.xml
