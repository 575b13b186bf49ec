"""Checks that every rule and every time tolerance has a test that fails without it.

    python -m tests.diagnosis.mutations [FILE...]

Each test runs once to show which rules answer and which tolerances are read in it. Each rule is then switched off, and
each tolerance made a hundred times larger and smaller, and the tests that used it run again until one fails. What no
test misses is listed, and the exit code is 1.

Given some files of tests, it lists what those need. That is quick, and enough to check a new rule.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path
from unittest import mock

import pytest
from _pytest.runner import runtestprotocol

from diagnosis import catalog, tolerances
from diagnosis.rulebook import RULE_SETS

# They are slow, and test nothing that a rule or a tolerance decides alone.
LEFT_OUT = ("test_properties.py", "test_masking.py", "test_objects.py", "test_compaction.py", "test_rules.py")
TOLERANCES = {name: value for name, value in vars(tolerances).items() if name.isupper()}


def with_rules(change):
    """`change` gives the rule to use in a rule's place, or None to leave it out."""
    patches = ExitStack()
    for rule_set in RULE_SETS:
        patches.enter_context(mock.patch.object(rule_set, "rules", list(filter(None, map(change, rule_set.rules)))))
    return patches


def with_tolerances(values):
    patches = ExitStack()
    for module in [module for name, module in sys.modules.items() if name.startswith("diagnosis.")]:
        for name in values.keys() & vars(module).keys():
            patches.enter_context(mock.patch.object(module, name, values[name]))
    return patches


def watched_rule(rule, used):
    # A rule that never returns None gives False or an empty list where it has nothing to say.
    can_return_none = "None" in str(rule.apply.__annotations__.get("return"))

    def apply(*inputs):
        answer = rule.apply(*inputs)
        if isinstance(answer, Iterator):
            answer = list(answer) or None
        changes_nothing = isinstance(answer, list) and answer == inputs[0]
        if (answer is not None if can_return_none else answer) and not changes_nothing:
            used.add(rule.id)
        return answer

    return rule._replace(apply=apply)


def watched_tolerance(name, used):
    def watched(operation):
        return lambda *operands: used.add(name) or getattr(float, operation)(*operands)

    operations = [f"__{each}__" for each in ("add", "radd", "rsub", "rmul", "neg", "lt", "le", "gt", "ge")]
    return type(name, (float,), {operation: watched(operation) for operation in operations})(TOLERANCES[name])


def mutants(name):
    if name in TOLERANCES:
        return (with_tolerances({name: TOLERANCES[name] * factor}) for factor in (100, 0.01))
    return [with_rules(lambda rule: None if rule.id == name else rule)]


def passes(test, patches):
    with patches:
        return all(report.passed for report in runtestprotocol(test, log=False, nextitem=test.session))


class Mutations:
    def __init__(self):
        self.unmissed = {rule.id for rule in catalog.rules()} | TOLERANCES.keys()
        self.failing = []

    def pytest_runtestloop(self, session):
        users = defaultdict(list)
        for test in session.items:
            used, began = set(), time.process_time()
            with with_tolerances({name: watched_tolerance(name, used) for name in TOLERANCES}):
                if not passes(test, with_rules(lambda rule, used=used: watched_rule(rule, used))):
                    self.failing.append(test.nodeid)
                    continue
            for name in used:
                users[name].append((time.process_time() - began, test))
        for name, timed in users.items():
            quickest_first = (test for _, test in sorted(timed, key=itemgetter(0)))
            if not all(passes(test, patches) for test in quickest_first for patches in mutants(name)):
                self.unmissed.discard(name)
        return True


def main(chosen):
    files = [str(path) for path in sorted(Path(__file__).parent.glob("test_*.py")) if path.name not in LEFT_OUT]
    mutations = Mutations()
    everything = set(mutations.unmissed)
    status = pytest.main([*(chosen or files), "-qq", "--tb=no", "-p", "no:cacheprovider"], plugins=[mutations])
    for test in mutations.failing:
        print(f"Fails as it is: {test}")
    if chosen:
        print("These tests need:", *sorted(everything - mutations.unmissed))
        return status or bool(mutations.failing)
    for name in sorted(mutations.unmissed):
        print(f"No test fails without {name}")
    if status or mutations.failing or mutations.unmissed:
        return 1
    print(f"Each of {len(catalog.rules())} rules and {len(TOLERANCES)} tolerances has a test that fails without it.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
