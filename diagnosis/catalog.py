"""Lists every rule and signature, for `firstfault rules` and the docs."""

from typing import NamedTuple

import diagnosis.diagnose  # (a rule is registered when its module is imported)
import diagnosis.outbreaks.causes  # noqa: F401
from diagnosis import site
from diagnosis.categories import Category
from diagnosis.logs import site_signatures
from diagnosis.logs.phrases import Role, Weight
from diagnosis.logs.signatures import SIGNATURES
from diagnosis.rulebook import RULE_SETS

# The packages that hold rules, in the order in which they run.
_STAGES = {
    "logs": "Reading a log",
    "health": "Reading a node's health",
    "detectors": "Finding what went wrong",
    "incidents": "Finding the first failure",
    "advice": "Saying what to do",
    "outbreaks": "Comparing jobs",
}


class ListedRule(NamedTuple):
    id: str
    stage: str
    question: str  # the question that its rule set answers
    sentence: str


class ListedSignature(NamedTuple):
    id: str
    role: Role
    category: Category
    weight: Weight
    phrase: str
    example: str


def rules() -> list[ListedRule]:
    """Every rule, by stage. Rules that answer one question are in the order in which they are tried."""
    listed = [
        ListedRule(rule.id, _stage(rule_set.rules[0].apply.__module__), rule_set.question, rule.sentence)
        for rule_set in sorted(RULE_SETS, key=lambda rule_set: rule_set.question)
        for rule in rule_set.rules
    ]
    return sorted(listed, key=lambda rule: list(_STAGES.values()).index(rule.stage))


def signatures() -> list[ListedSignature]:
    """Every signature in the order it is tried: the site's, then the built-in ones that it has not disabled."""
    current = site.current()
    tried = [signature for signature, _, _ in site_signatures.of(current)]
    tried += [signature for signature in SIGNATURES if signature.id not in current.disabled]
    return [ListedSignature(s.id, s.role, s.category, s.weight, s.phrase, s.example) for s in tried]


def _stage(module: str) -> str:
    return _STAGES.get(module.split(".")[1], _STAGES["incidents"])
