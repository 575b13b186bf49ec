import json

import pytest

from firstfault.cli import main


@pytest.fixture
def explain(capsys):
    """Runs `explain --json` in this process. Returns the jobs, and leaves the warnings in `explain.warnings`."""

    def run(*arguments):
        status = main(["explain", *map(str, arguments), "--json"])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        run.warnings = [line for line in printed.err.splitlines() if "truth.json" not in line]
        return json.loads(printed.out)["jobs"]

    return run


@pytest.fixture
def refusal(capsys):
    """Runs an `explain` that must fail, and returns its message."""

    def run(*arguments):
        status = main(["explain", *map(str, arguments)])
        printed = capsys.readouterr()
        assert (status, printed.out) == (1, "")
        return printed.err

    return run
