"""The tabs under the timeline. Only the open one is read from the database."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from django.conf import settings
from django.core.paginator import Paginator
from django.http import QueryDict

from dashboard.pages import documents, events, ranks, selection
from dashboard.pages.selection import PodEntry, SelectedPod
from diagnosis.digits import whole
from diagnosis.facts import NodeFact
from diagnosis.verdict import FINISHED, Affected, Incident, Verdict
from history.models import Fact, Job
from ingest.documents import polling

PAGE_SIZE = 50
Context = dict[str, Any]


class Tab(NamedTuple):
    key: str
    title: str
    tally: int | None = None


class TabInput(NamedTuple):
    """What each tab is drawn from."""

    job: Job
    verdict: Verdict
    incident: Incident | None
    involved: list[PodEntry]
    selected: SelectedPod | None
    query: QueryDict


def context(job: Job, verdict: Verdict, incident: Incident | None, query: QueryDict) -> Context:
    involved = selection.involved_pods(incident)
    chosen = selection.select(job, involved, query.get("pod", ""), query.get("run", ""), query.get("line", ""))
    affected = len(incident.victims) + len(incident.torn_down) if incident else 0
    tabs = [
        Tab("log", "Log"),
        *([Tab("merged", "Merged logs")] if len(involved) > 1 else []),
        Tab("documents", "Error documents", job.documents.count()),
        *([Tab("affected", "Affected pods", affected)] if affected else []),
        Tab("events", "Events"),
        Tab("pod", "Pod"),
        Tab("node", "Node"),
        *([Tab("incidents", "Incidents", verdict.incident_count)] if len(verdict.incidents) > 1 else []),
    ]
    tab = next((each.key for each in tabs if each.key == query.get("tab")), "log")
    return {
        "tabs": tabs,
        "tab": tab,
        "tab_template": f"job/tabs/{tab}.html",
        "selected": chosen,
        "pods": selection.choices(job, involved, chosen.entry) if chosen and tab in ("log", "pod", "node") else [],
    } | _TABS[tab](TabInput(job, verdict, incident, involved, chosen, query))


def why_no_log(job: Job, chosen: SelectedPod | None) -> str:
    """Why the selected container run has no log to show, or "" if it has one."""
    if chosen is None:
        return "No pod of this job has been seen, so there is no log."
    if chosen.run is None:
        return "No container of this pod was seen to start, so it has no log. The Pod tab shows what it waited for."
    if log := chosen.run.log:
        return log.missing
    if job.imported and not settings.DEMO:
        return "The imported files had no log of this container run."
    if chosen.pod and chosen.pod.alive and job.state not in FINISHED and not job.imported:
        return "No log has been fetched yet. It is saved the moment that the container fails or is told to stop."
    return "None was saved for this container run."


def _log(given: TabInput) -> Context:
    log = given.selected.run.log if given.selected and given.selected.run else None
    known, rank = ranks.ranks_in(log) if log else [], whole(given.query.get("rank", ""))
    offered = known if len(known) > 1 else []
    return {
        "no_log": why_no_log(given.job, given.selected),
        "rank": rank,
        "log_ranks": offered if rank is None else sorted({*known, rank}),
    }


def _merged(given: TabInput) -> Context:
    first, *others = given.involved
    wanted = given.query.get("pod")
    second = next((entry for entry in others if entry.pod_uid == wanted), others[0])
    pair = [selection.select(given.job, given.involved, entry.pod_uid) for entry in (first, second)]
    reasons = [f"{each.entry.pod}: {why}" for each in pair if each and (why := why_no_log(given.job, each))]
    offered = selection.options(given.job, list(dict.fromkeys([*others[: selection.MOST_PODS], second])))
    timed = all(each and each.run and each.run.log and each.run.log.fact.summary.first_at for each in pair)
    return {"cause": pair[0], "selected": pair[1], "pods": offered, "no_log": " ".join(reasons), "timed": timed}


def _documents(given: TabInput) -> Context:
    entries = documents.entries(given.job, given.incident)
    return {"page": _page(given, entries), "documents_problem": polling.problem(given.job)}


def _affected(given: TabInput) -> Context:
    assert given.incident
    # When thousands of pods fail, those with a rare symptom matter most, so they come first.
    alike: dict[tuple[str, str], list[Affected]] = defaultdict(list)
    for each in (*given.incident.victims, *given.incident.torn_down):
        alike[each.role, each.category].append(each)
    groups = sorted(alike.values(), key=lambda group: (group[0].role == "torn_down", len(group)))
    return {"page": _page(given, [each for group in groups for each in group])}


def _events(given: TabInput) -> Context:
    return {"page": _page(given, events.of_job(given.job))}


def _pod(given: TabInput) -> Context:
    pod = given.selected and given.selected.pod
    return {"page": _page(given, events.of_pod(given.job, pod))} if pod else {}


def _node(given: TabInput) -> Context:
    pod = given.selected and given.selected.pod
    if not pod or not pod.node:
        return {}
    known = events.node_facts(given.job, pod.node)
    nodes = [fact for fact in known if isinstance(fact, NodeFact) and fact.states]
    fault = given.incident and given.incident.first_failure.at
    at = fault.timestamp() if fault else pod.seen
    node = next((each for each in reversed(nodes) if each.states[0].seen <= at), nodes[0] if nodes else None)
    state = node.state_at(at) if node else None
    return {
        "node_state": state,
        "node_labels": sorted(state.labels.items()) if state else [],
        "page": _page(given, events.of_node(given.job, known)),
        "neighbours": given.job.facts.filter(type=Fact.Type.POD, node=pod.node).count(),
    }


def _incidents(given: TabInput) -> Context:
    return {"page": _page(given, given.verdict.incidents)}


def _page(given: TabInput, items: list[Any]) -> Any:
    return Paginator(items, PAGE_SIZE).get_page(given.query.get("page"))


_TABS: dict[str, Callable[[TabInput], Context]] = {
    "log": _log,
    "merged": _merged,
    "documents": _documents,
    "affected": _affected,
    "events": _events,
    "pod": _pod,
    "node": _node,
    "incidents": _incidents,
}
