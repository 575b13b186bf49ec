"""Follows the contributing pages in a copy of the checkout: saves their files, and runs their commands."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import environment

CHECKOUT = Path(__file__).parents[2]
LEFT_OUT = shutil.ignore_patterns(".*", "__pycache__", "data")
# A code block, and the file that the sentence before it ends with, if any.
BLOCK = re.compile(r"(?:`([\w/]+\.py)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


@pytest.fixture
def clone(tmp_path):
    """Its .venv only calls the real one, and is newer than the sources, so that make installs nothing."""
    clone = shutil.copytree(CHECKOUT, tmp_path / "clone", ignore=LEFT_OUT)
    (clone / "tests/data").symlink_to(CHECKOUT / "tests/data")
    (clone / ".venv/bin").mkdir(parents=True)
    for name in ("python", "pytest", "firstfault", "ruff"):
        script = clone / ".venv/bin" / name
        script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(Path(sys.executable).parent / name))} "$@"\n')
        script.chmod(0o755)
    for name in ("bin/pip", "installed", "installed-dev"):
        (clone / ".venv" / name).touch()
    return clone


def run(clone, script):
    env = environment.clean(clone.parent) | {"PYTHONPATH": str(clone)}
    done = subprocess.run(["sh", "-euc", script], cwd=clone, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def follow(clone, page):
    """Returns what the last commands printed."""
    printed = ""
    for path, language, text in BLOCK.findall((CHECKOUT / page).read_text()):
        if language == "python":
            (clone / path).write_text(text)
            run(clone, f".venv/bin/ruff check {path}; .venv/bin/ruff format --check {path}")
        elif language == "diff":
            before, after = (re.sub(marks, "", text, flags=re.MULTILINE) for marks in (r"^\+.*\n|^ ", r"^[+ ]"))
            source = (clone / path).read_text()
            assert source.count(before) == 1
            (clone / path).write_text(source.replace(before, after))
        elif language == "text":
            assert text in printed
        elif text != "make check\n":  # which would run this test again
            printed = run(clone, text)
    return printed


def test_the_first_change_corrects_the_verdict(clone):
    assert "high confidence" in follow(clone, "CONTRIBUTING.md")


def test_the_rule_works_and_its_test_needs_it(clone):
    printed = follow(clone, "docs/contributing/rules.md")
    assert "3 passed" in printed
    assert re.search("These tests need:.* failing-disk ", printed)
    assert "`failing-disk`" in (clone / "docs/reference/rules.md").read_text()


def test_the_kind_works_and_is_listed_and_granted(clone):
    assert "2 passed" in follow(clone, "docs/contributing/kinds.md")
    assert "| GangJob |" in (clone / "docs/reference/kinds.md").read_text()
    assert "example.com: [gangjobs]" in (clone / "deploy/helm/firstfault/kinds.yaml").read_text()


def test_the_destination_works(clone):
    assert "1 passed" in follow(clone, "docs/contributing/destinations.md")
