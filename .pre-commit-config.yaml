# The tools come from the project's own environment, so they are the versions that `make test` uses.
repos:
  - repo: local
    hooks:
      - id: ruff
        name: ruff
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: imports
        name: imports point one way
        entry: .venv/bin/lint-imports
        language: system
        types: [python]
        pass_filenames: false
