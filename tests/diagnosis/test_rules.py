"""What holds for all rules. `mutations.py` checks that each has a test."""

import inspect
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from diagnosis import catalog, tolerances
from diagnosis.logs import attempts, survival
from diagnosis.rulebook import RULE_SETS
from firstfault.cli import main
from tests.diagnosis.recorded import BUNDLES, WATCHED, recording, verdicts

ROOT = Path(__file__).parents[2]
IDS = [rule.id for rule in catalog.rules()]
RULES = {rule.id: rule for rule_set in RULE_SETS for rule in rule_set.rules}
NUMBERS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "five": 5, "six": 6, "ten": 10, "twelve": 12}
SECONDS = {"second": 1, "minute": 60, "hour": 3600}
DURATION = re.compile(rf"\b(\d+|{'|'.join(NUMBERS)}) ({'|'.join(SECONDS)})s?\b")


def printed(capsys, *arguments):
    assert main(["rules", *arguments]) == 0
    return capsys.readouterr().out


def test_each_rule_has_an_id_of_its_own_and_a_sentence():
    assert [id for id, count in Counter(IDS).items() if count > 1] == []
    assert [rule.id for rule in catalog.rules() if not re.fullmatch(r"[a-z]+(-[a-z]+)*", rule.id)] == []
    assert [rule.id for rule in catalog.rules() if not rule.sentence.endswith((".", '."'))] == []


def tolerances_in(function, seen):
    """The times that a function reads, itself or through the functions that it calls. `2 * CASCADE` is one time."""
    seen.add(function)
    times = set()
    for factor, name in re.findall(r"(?:(\d+) \* )?\b(\w+)", inspect.getsource(function)):
        value = function.__globals__.get(name)
        if name.isupper() and name in vars(tolerances):
            times.add(int(factor or 1) * value)
        elif inspect.isfunction(value) and value.__module__.startswith("diagnosis.") and value not in seen:
            times |= tolerances_in(value, seen)
    return times


@pytest.mark.parametrize("id", [id for id, rule in RULES.items() if DURATION.search(rule.sentence)])
def test_a_time_in_a_sentence_is_a_tolerance_that_the_rule_reads(id):
    rule = RULES[id]
    quoted = {int(NUMBERS.get(number, number)) * SECONDS[unit] for number, unit in DURATION.findall(rule.sentence)}
    assert quoted <= tolerances_in(rule.apply, set())


@pytest.mark.parametrize(
    ("id", "words", "count"),
    [
        ("restart-by-script", "training steps", attempts.STEPS_AFTER_GIVING_UP),
        ("survived-warning", "other lines", survival.LINES_BETWEEN),
        ("survived-and-trained", "training steps", survival.STEPS_AT_THE_END),
        ("survived-and-trained", "before a later error", survival.STEPS_BETWEEN),
        ("survived-and-trained", "times as many", survival.UNCAUGHT_FACTOR),
        ("survived-and-worked", "lines before", 2 * survival.LINES_BETWEEN),
    ],
)
def test_a_count_in_a_sentence_is_the_one_that_the_rule_uses(id, words, count):
    assert NUMBERS[re.search(rf"(\w+) {words}", RULES[id].sentence)[1]] == count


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
