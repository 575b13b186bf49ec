"""When a job was stalled. A finding disappears when its stall ends, so stalls are carried from verdict to verdict."""

from collections.abc import Iterable
from math import inf

from diagnosis.fleet.exposure import Interval
from diagnosis.goodput.figures import STALL_FINDINGS
from diagnosis.verdict import Verdict


def stalls(verdict: Verdict, previous: Verdict | None, known: Iterable[Interval]) -> list[Interval]:
    """`known` are the stalls as of `previous`.

    One that ended in more output or in success is dropped: the job was only quiet.
    """
    since, before = _since(verdict), _since(previous) if previous else None
    found = [each for each in known if before is None or each.start < before]
    if before is not None and before != since and (end := _bad_end(verdict, before)):
        found.append(Interval(before, end))
    return found if since is None else [*found, Interval(since, inf)]


def _since(verdict: Verdict) -> float | None:
    steps = (step for finding in verdict.findings if finding.code in STALL_FINDINGS for step in finding.evidence)
    return min((step.at.timestamp() for step in steps if step.at), default=None)


def _bad_end(verdict: Verdict, since: float) -> float | None:
    ends = [each.began_at for each in verdict.incidents]
    ends += [verdict.ended_at] if verdict.state != "succeeded" else []
    return min((at.timestamp() for at in ends if at and at.timestamp() > since), default=None)
