# Add to .pre-commit-config.yaml. It checks the files and the wiring, and asks no model.
repos:
  - repo: local
    hooks:
      - id: skills
        name: skills (mock)
        entry: flakeband skills run skills --source mock --report ci
        language: system
        files: ^skills/
        pass_filenames: false
