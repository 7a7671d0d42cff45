# Add a nightly pipeline schedule, and set these in the project's CI/CD variables:
#   FLAKEBAND_SOURCE                 git+https://…/flakeband.git@TAG
#   OPENAI_BASE_URL, FLAKEBAND_URL   the provider, and the server if you have one
#   OPENAI_API_KEY, FLAKEBAND_TOKEN  masked
.skills:
  image: python:3.12
  variables:
    # --changed-skills needs the merge base.
    GIT_DEPTH: "0"
  before_script:
    - pip install --quiet "flakeband[skills] @ $FLAKEBAND_SOURCE"
  artifacts:
    when: always
    paths: [.flakeband/skills]
    reports:
      junit: .flakeband/skills/latest.xml

# Both name one environment, so that the nights' evidence counts for merge requests.
changed-skills:
  extends: .skills
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - flakeband skills run skills --source real --report ci --env skills --changed-skills

every-skill:
  extends: .skills
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - flakeband skills run skills --source real --report ci --env skills --no-cache
