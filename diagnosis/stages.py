"""The stages of diagnosis that a source of evidence may add its rules to, in the order in which they run.

    facts → DETECTORS → REVISIONS → incidents → NOMINATIONS → OBJECTIONS → the winner → ASSESSMENTS

docs/contributing/rules.md has an example.
"""

from collections.abc import Iterable

from diagnosis.arguments import Argument, Candidate
from diagnosis.context import JobContext
from diagnosis.incidents.evidence import Choice, IncidentEvidence
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal, all_credited

DETECTORS = RuleSet[[JobContext], Iterable[Signal]](
    "What went wrong?", lambda signals, rule: (signal.credited(rule) for signal in signals)
)
REVISIONS = RuleSet[[list[Signal], JobContext], list[Signal]](
    "What do a job's signals say of each other?", all_credited
)
NOMINATIONS = RuleSet[[IncidentEvidence], Iterable[Candidate]](
    "What may have failed first?", lambda candidates, rule: (candidate.credited(rule) for candidate in candidates)
)
OBJECTIONS = RuleSet[[IncidentEvidence, Candidate], bool]("Which candidates cannot have been first?")
ASSESSMENTS = RuleSet[[Choice], Argument]("How sure is the winner?", Argument.credited)
