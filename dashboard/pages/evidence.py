"""The tabs under the timeline. Only the open one is read from the database."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from django.conf import settings
from django.core.paginator import Paginator
from django.http import QueryDict

from dashboard.pages import documents, events, focus, ranks
from dashboard.pages.focus import Focus, Place
from diagnosis.digits import whole
from diagnosis.facts import NodeFact
from diagnosis.verdict import FINISHED, Affected, Incident, Verdict
from history.models import Fact, Job
from ingest.documents import looking

PAGE_SIZE = 50
Context = dict[str, Any]


class Tab(NamedTuple):
    key: str
    title: str
    tally: int | None = None


class Scene(NamedTuple):
    job: Job
    verdict: Verdict
    incident: Incident | None
    involved: list[Place]
    focus: Focus | None
    query: QueryDict


def context(job: Job, verdict: Verdict, incident: Incident | None, query: QueryDict) -> Context:
    involved = focus.places(incident)
    chosen = focus.focus(job, involved, query.get("pod", ""), query.get("run", ""), query.get("line", ""))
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
        "focus": chosen,
        "pods": focus.choices(job, involved, chosen.place) if chosen and tab in ("log", "pod", "node") else [],
    } | _TABS[tab](Scene(job, verdict, incident, involved, chosen, query))


def why_no_log(job: Job, chosen: Focus | None) -> str:
    """Empty if there is one."""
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


def _log(scene: Scene) -> Context:
    log = scene.focus.run.log if scene.focus and scene.focus.run else None
    known, rank = ranks.ranks_in(log) if log else [], whole(scene.query.get("rank", ""))
    offered = known if len(known) > 1 else []
    return {
        "no_log": why_no_log(scene.job, scene.focus),
        "rank": rank,
        "log_ranks": offered if rank is None else sorted({*known, rank}),
    }


def _merged(scene: Scene) -> Context:
    first, *others = scene.involved
    wanted = scene.query.get("pod")
    second = next((place for place in others if place.pod_uid == wanted), others[0])
    pair = [focus.focus(scene.job, scene.involved, place.pod_uid) for place in (first, second)]
    reasons = [f"{each.place.pod}: {why}" for each in pair if each and (why := why_no_log(scene.job, each))]
    offered = focus.options(scene.job, list(dict.fromkeys([*others[: focus.MOST_PODS], second])))
    timed = all(each and each.run and each.run.log and each.run.log.fact.summary.first_at for each in pair)
    return {"cause": pair[0], "focus": pair[1], "pods": offered, "no_log": " ".join(reasons), "timed": timed}


def _documents(scene: Scene) -> Context:
    entries = documents.entries(scene.job, scene.incident)
    return {"page": _page(scene, entries), "documents_problem": looking.problem(scene.job)}


def _affected(scene: Scene) -> Context:
    assert scene.incident
    # In a storm the rare ones matter most, so they come first.
    alike: dict[tuple[str, str], list[Affected]] = defaultdict(list)
    for each in (*scene.incident.victims, *scene.incident.torn_down):
        alike[each.role, each.category].append(each)
    groups = sorted(alike.values(), key=lambda group: (group[0].role == "torn_down", len(group)))
    return {"page": _page(scene, [each for group in groups for each in group])}


def _events(scene: Scene) -> Context:
    return {"page": _page(scene, events.of_job(scene.job))}


def _pod(scene: Scene) -> Context:
    pod = scene.focus and scene.focus.pod
    return {"page": _page(scene, events.of_pod(scene.job, pod))} if pod else {}


def _node(scene: Scene) -> Context:
    pod = scene.focus and scene.focus.pod
    if not pod or not pod.node:
        return {}
    known = events.node_facts(scene.job, pod.node)
    nodes = [fact for fact in known if isinstance(fact, NodeFact) and fact.states]
    fault = scene.incident and scene.incident.first_failure.at
    at = fault.timestamp() if fault else pod.seen
    node = next((each for each in reversed(nodes) if each.states[0].seen <= at), nodes[0] if nodes else None)
    state = node.state_at(at) if node else None
    return {
        "node_state": state,
        "node_labels": sorted(state.labels.items()) if state else [],
        "page": _page(scene, events.of_node(scene.job, known)),
        "neighbours": scene.job.facts.filter(type=Fact.Type.POD, node=pod.node).count(),
    }


def _incidents(scene: Scene) -> Context:
    return {"page": _page(scene, scene.verdict.incidents)}


def _page(scene: Scene, items: list[Any]) -> Any:
    return Paginator(items, PAGE_SIZE).get_page(scene.query.get("page"))


_TABS: dict[str, Callable[[Scene], Context]] = {
    "log": _log,
    "merged": _merged,
    "documents": _documents,
    "affected": _affected,
    "events": _events,
    "pod": _pod,
    "node": _node,
    "incidents": _incidents,
}
