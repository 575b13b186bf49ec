# The first Python on PATH that is new enough. Name another with `make PYTHON=...`.
PYTHON ?= $(shell for python in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
# A file's tests stay together, to share what they set up. Sorted by size, the slowest files would come last.
PYTEST := $(BIN)/pytest --dist loadfile --no-loadscope-reorder
# The tests start hundreds of processes, and each would otherwise compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run check test test-sqlite mutations docs samples release-check faults bench lint tools constraints

# Watches the current kube context, or shows the demo if there is none. `make run ARGS="--port 9000"` passes flags.
run: .venv/installed
	@exec $(BIN)/firstfault serve --or-demo $(ARGS)

# The linters, and the tests that need no database, server or other program.
check: lint
	$(PYTEST) --numprocesses 2 --quiet -m pure

test: tools
	$(MAKE) --no-print-directory --jobs 2 mutations test-sqlite
	TEST_DATABASE=postgres $(PYTEST) --numprocesses 3 -m "database and not sqlite_only"

# Each pytest process starts servers of its own, and often waits for them, so it takes four to keep two cores busy.
test-sqlite: lint
	$(PYTEST) --numprocesses 4

# Fails if a rule or a time tolerance of diagnosis has no test that needs it.
mutations: .venv/installed-dev
	$(BIN)/python -m tests.diagnosis.mutations

# Writes every generated file: the reference pages, the OpenAPI schema and the chart's grants.
docs: .venv/installed-dev
	$(BIN)/python -m scripts.docs

# Writes this version's samples to tests/data/released/. Run it after the last migration of a release.
samples: tools
	$(BIN)/python -m scripts.samples

# Installs HEAD from a wheel and from git, on the oldest and newest Python. `ARGS="--python 3.14 --source git"` picks one.
release-check: tools
	$(BIN)/python -m scripts.release_check $(ARGS)

# The fault test at full length: see docs/reference/reliability.md. `make faults FAULT_SEED=2` plays another run.
faults: tools
	FAULTS=200 $(BIN)/pytest --capture=no tests/faults

# See docs/reference/performance.md. `make bench ARGS="storm live"` measures only those rows.
bench: tools
	$(BIN)/python -m benchmarks $(ARGS)

# The second deptry run is for the tests and scripts, which may also import the development tools.
# mypy and Django get a scratch data folder, because loading the settings creates one.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/deptry .
	$(BIN)/deptry . --exclude '\.' --extend-exclude examples --ignore DEP002,DEP004
	home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && export FIRSTFAULT_HOME="$$home" DATABASE_URL= REDIS_URL= && \
		$(BIN)/mypy && $(BIN)/firstfault manage makemigrations --check --dry-run

# Installs the servers that the tests start, where they are missing.
tools: .venv/installed-dev
	$(BIN)/python -m tests.support.programs

# Pins the versions that are in .venv now.
constraints:
	echo "# The versions that the tests pass with. Written by \`make constraints\`." > constraints.txt
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip --exclude setuptools >> constraints.txt

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "firstfault needs Python 3.11 or newer, and none is on PATH." >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch .venv/installed $@
