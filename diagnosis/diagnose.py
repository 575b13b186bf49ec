"""A job's facts in, its verdict out."""

from diagnosis.facts import ControllerFact, JobFacts
from diagnosis.patience import Patience
from diagnosis.verdict import Diagnosis, Retries, Timeline, Verdict


def last_evidence(facts: JobFacts) -> float:
    return max(fact.seen for fact in (facts.root, *facts.pods))


def diagnose(facts: JobFacts, now: float, patience: Patience = Patience()) -> Diagnosis:
    root = facts.root
    kind = root.kind if isinstance(root, ControllerFact) else "Pod"
    verdict = Verdict(
        kind=kind, namespace=root.namespace, name=root.name, uid=root.uid, state="pending", retries=Retries(rule="")
    )
    return Diagnosis(verdict, Timeline())
