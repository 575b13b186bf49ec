"""What happened to a job, a pod or a node, in order: events, conditions and container exits, as rows of one table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from django.db.models import QuerySet

from diagnosis import facts
from history import reading
from history.models import Fact, Job, decode_fact

_BAD_CONDITIONS = ("Failed", "FailureTarget", "DisruptionTarget", "MemoryPressure", "DiskPressure", "PIDPressure")


@dataclass
class EventRow:
    at: float
    what: str
    detail: str = ""
    about: str = ""
    warning: bool = False
    times: int = 1
    others: int = 0  # how many other objects it also happened to


def node_facts(job: Job, name: str) -> list[facts.Fact]:
    rows = _node_rows(job)
    known = (row.fact for row in (rows if job.imported else rows.filter(name=name)))
    return [fact for fact in known if (fact.about if isinstance(fact, facts.EventFact) else fact).name == name]


def of_job(job: Job) -> list[EventRow]:
    rows = job.facts.filter(type__in=[Fact.Type.EVENT, Fact.Type.CONTROLLER]).order_by("id")
    known = [decode_fact(data) for data in rows.values_list("data", flat=True)]
    of_nodes = [row.fact for row in _node_rows(job).filter(type=Fact.Type.NODE_EVENT)]
    found = [*_events(known), *_while_it_ran(job, _events(of_nodes))]
    for fact in known:
        if isinstance(fact, facts.ControllerFact):
            changes = _conditions(fact, f"{fact.kind} {fact.name}")
            # A condition turns False when another turns True, so it would only repeat that row.
            found += (each for each in changes if not each.what.endswith(": False"))
    return _merged(_in_order(found))


def of_pod(job: Job, pod: facts.PodFact) -> list[EventRow]:
    found = [EventRow(pod.created, "Created")] if pod.created else []
    found += (each for each in _conditions(pod) if each.warning or each.detail)
    found += (EventRow(wait.seen, f"{wait.container} waiting: {wait.reason}", wait.message) for wait in pod.waits)
    for run in pod.runs:
        name = f"{run.container}, run {run.restart + 1},"
        if run.started:
            found.append(EventRow(run.started, f"{name} started"))
        if run.exit_code is not None:
            at, detail = run.finished or run.finished_seen or run.seen, f"{run.reason} {run.message}".strip()
            found.append(EventRow(at, f"{name} exited with {run.exit_code}", detail, warning=run.exit_code != 0))
    found += _events(row.fact for row in job.facts.filter(type=Fact.Type.EVENT, parent_uid=pod.uid))
    if asked := pod.deleting or pod.deleting_seen:
        found.append(EventRow(asked, "Deletion asked for"))
    if pod.gone_seen:
        found.append(EventRow(pod.gone_seen, "Found to be gone" if pod.vanished else "Deleted"))
    return _in_order(found)


def of_node(job: Job, known: list[facts.Fact]) -> list[EventRow]:
    found = list(_events(known))
    for node in (fact for fact in known if isinstance(fact, facts.NodeFact)):
        found += _conditions(node)
        for old, new in pairwise(node.states):
            if old.cordoned != new.cordoned:
                found.append(EventRow(new.seen, "Cordoned" if new.cordoned else "Uncordoned", warning=new.cordoned))
            found += (EventRow(new.seen, "Tainted", key, warning=True) for key in new.taints if key not in old.taints)
            found += (EventRow(new.seen, "Taint lifted", key) for key in old.taints if key not in new.taints)
        if node.gone_seen:
            found.append(EventRow(node.gone_seen, "Removed from the cluster", warning=True))
    return _in_order(_while_it_ran(job, found))


def _node_rows(job: Job) -> QuerySet[Fact]:
    """An imported job keeps its own copies of node facts. Their rows have no node name to filter by."""
    if job.imported:
        return job.facts.filter(type__in=[Fact.Type.NODE, Fact.Type.NODE_EVENT]).order_by("id")
    return reading.node_rows(job)


def _events(known: Iterable[facts.Fact]) -> Iterator[EventRow]:
    for fact in known:
        if isinstance(fact, facts.EventFact):
            about = f"{fact.about.kind} {fact.about.name}"
            yield EventRow(fact.at, fact.reason, fact.message, about, fact.warning, fact.count)


def _conditions(fact: facts.ObjectFact, about: str = "") -> Iterator[EventRow]:
    for each in fact.conditions:
        true = each.status == "True"
        bad = each.type in _BAD_CONDITIONS if true else each.type == "Ready" and isinstance(fact, facts.NodeFact)
        detail = ": ".join(filter(None, [each.reason, each.message]))
        yield EventRow(each.time, each.type if true else f"{each.type}: {each.status}", detail, about, bad)


def _while_it_ran(job: Job, found: Iterable[EventRow]) -> list[EventRow]:
    start = job.created_at.timestamp()
    end = (job.ended_at + reading.MARGIN).timestamp() if job.ended_at else float("inf")
    early = start - reading.MARGIN.total_seconds()
    return [each for each in found if (early if each.warning else start) <= each.at <= end]


def _in_order(found: Iterable[EventRow]) -> list[EventRow]:
    return sorted(found, key=lambda each: each.at)


def _merged(found: list[EventRow]) -> list[EventRow]:
    """One row for the same thing happening to many pods within a minute."""
    kept: list[EventRow] = []
    latest: dict[tuple[str, str], EventRow] = {}
    for each in found:
        like = latest.get((each.what, each.detail))
        if like and each.at - like.at < 60 and like.about != each.about:
            like.others += 1
        else:
            kept.append(each)
            latest[each.what, each.detail] = each
    return kept
