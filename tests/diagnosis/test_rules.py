"""What holds for all rules. `mutations.py` checks that each has a test."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from diagnosis import catalog
from firstfault.cli import main
from tests.diagnosis.recorded import BUNDLES, WATCHED, recording, verdicts

ROOT = Path(__file__).parents[2]
IDS = [rule.id for rule in catalog.rules()]


def printed(capsys, *arguments):
    assert main(["rules", *arguments]) == 0
    return capsys.readouterr().out


def test_each_rule_has_an_id_of_its_own_and_a_sentence():
    assert [id for id, count in Counter(IDS).items() if count > 1] == []
    assert [rule.id for rule in catalog.rules() if not re.fullmatch(r"[a-z]+(-[a-z]+)*", rule.id)] == []
    assert [rule.id for rule in catalog.rules() if not rule.sentence.endswith((".", '."'))] == []


def test_the_docs_list_the_rules_as_they_are(capsys):
    assert (ROOT / "docs/reference/rules.md").read_text() == printed(capsys, "--markdown"), (
        "firstfault rules --markdown"
    )


def test_the_command_lists_rules_and_signatures(capsys):
    text = printed(capsys)
    assert all(each.id in text for each in [*catalog.rules(), *catalog.signatures()])
    found = json.loads(printed(capsys, "--search", "FALLEN off", "--json"))
    assert (found["rules"], [each["id"] for each in found["signatures"]]) == ([], ["gpu_hardware/fallen-off-the-bus"])


def test_a_search_that_finds_nothing_says_so(capsys):
    assert main(["rules", "--search", "no such words"]) == 1
    assert "No rule or signature holds 'no such words'" in capsys.readouterr().err


def test_no_logic_reads_a_signatures_wording():
    files = [path for path in (ROOT / "diagnosis").rglob("*.py") if "progress" not in str(path.relative_to(ROOT))]
    readers = [path.name for path in files if re.search(r"\.phrase\b", path.read_text())]
    assert sorted(readers) == ["catalog.py", "phrases.py", "site.py", "site_signatures.py"]


@pytest.mark.parametrize("name", WATCHED + BUNDLES)
def test_each_step_names_its_rule_and_none_contradicts_the_verdict(name):
    for verdict in verdicts(recording(name).jobs()):
        for first in (incident.first_failure for incident in verdict.incidents):
            assert {step.rule for step in first.evidence} <= set(IDS)
            quoted = {step.pod for step in first.evidence if step.line}
            assert not [step for step in first.evidence if step.pod in quoted and "shows no error" in step.text]
            assert first.confidence != "high" or (first.rival is None and not first.by_elimination)
