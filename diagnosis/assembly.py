"""Sorts loose facts into jobs, as when they come from files and not from the database."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from diagnosis import kinds, tracking
from diagnosis.facts import (
    ControllerFact,
    DocumentFact,
    EventFact,
    Fact,
    JobFacts,
    LogFact,
    NodeFact,
    PodFact,
    Ref,
    SliceFact,
)
from diagnosis.objects.common import placeholder_uid
from diagnosis.objects.merging import merge

LOOSE = "Pods"  # the kind given to a job for which we have only pods or logs
_REMOVALS = ("Preempted", "Preempting", "Evicted", "TaintManagerEviction", "ScaleDown", "Disrupted")


def assemble(
    sightings: Iterable[Fact], logs: Sequence[LogFact] = (), documents: Sequence[DocumentFact] = ()
) -> list[JobFacts]:
    """Groups facts into jobs.

    Owners and pods that are mentioned but absent get placeholders, so that partial input still gets a verdict.
    """
    facts: dict[str, Fact] = {}
    for fact in sightings:
        facts[fact.uid] = merge(facts[fact.uid], fact) if fact.uid in facts else fact
    parents = _parents(facts)
    jobs = _jobs(facts, parents) or _loose_job(facts, logs, documents)
    for job in jobs:
        alone = len(jobs) == 1
        if alone and not job.pods:
            _add_absent_pods(job, facts, logs, documents)
        elif alone:
            job.pods += _removed_pods(job, facts)
        _attach(job, facts)
        uids, names = {pod.uid for pod in job.pods}, {pod.name for pod in job.pods}
        job.logs = [log for log in logs if (log.pod_uid in uids if log.pod_uid else log.pod in names)]
        job.documents = [document for document in documents if alone or document.pod in names]
    return sorted(jobs, key=lambda job: (job.root.created or 0, job.root.name, job.root.uid))


def _placeholder(owner: Ref, child: Fact) -> ControllerFact:
    uid = owner.uid or placeholder_uid(owner.kind, child.namespace, owner.name)
    return ControllerFact(uid=uid, name=owner.name, kind=owner.kind, namespace=child.namespace, seen=child.seen)


def _parents(facts: dict[str, Fact]) -> dict[str, Fact]:
    """Maps each child's UID to its parent, and adds a placeholder to `facts` for each absent parent."""
    namesakes, parents = defaultdict(list), {}
    absent: dict[str, Ref] = {}
    for fact in facts.values():
        namesakes[tracking.name_uid(fact)].append(fact)
    for fact in sorted(facts.values(), key=lambda fact: (fact.seen, fact.uid)):
        parent = tracking.parent(fact)
        if parent and parent != fact.owner and isinstance(fact, PodFact):
            if job := tracking.named_job(fact, namesakes[parent.uid]):
                parents[fact.uid] = job
                continue
            # A job's name can be reused, so the placeholder's UID also depends on its first pod.
            parent = absent.setdefault(parent.uid, Ref(parent.kind, parent.name, placeholder_uid(parent.uid, fact.uid)))
        if parent and parent.uid:
            parents[fact.uid] = facts.setdefault(parent.uid, _placeholder(parent, fact))
    return parents


def _stands_alone(fact: Fact) -> bool:
    """Whether an object that was saved without its owner makes a better job than a placeholder for that owner."""
    if isinstance(fact, PodFact):
        return tracking.is_wrapped(fact) and tracking.is_tracked(fact, "training")
    return tracking.can_be_job(fact) and not tracking.needs_pods(fact)


def _root(fact: Fact, parents: dict[str, Fact]) -> Fact:
    passed = {fact.uid}
    while (parent := parents.get(fact.uid)) and parent.uid not in passed:
        if not parent.version and fact.version and _stands_alone(fact):
            break
        fact = parent
        passed.add(fact.uid)
    return fact


def _jobs(facts: dict[str, Fact], parents: dict[str, Fact]) -> list[JobFacts]:
    members: dict[str, list[Fact]] = defaultdict(list)
    for fact in facts.values():
        if isinstance(fact, PodFact | ControllerFact):
            members[_root(fact, parents).uid].append(fact)
    jobs = []
    for uid, parts in members.items():
        root = facts[uid]
        pods = [part for part in parts if isinstance(part, PodFact)]
        controllers = [part for part in parts if isinstance(part, ControllerFact) and part is not root]
        if isinstance(root, ControllerFact):
            needs_pods = tracking.needs_pods(root) or (tracking.is_optional(root) and not root.version)
            is_job = bool(pods) or (tracking.can_be_job(root) and not needs_pods)
        else:
            is_job = tracking.is_tracked(root, "training")
        if is_job and isinstance(root, ControllerFact | PodFact):
            jobs.append(JobFacts(root=root, controllers=controllers, pods=pods))
    return jobs


def _loose_job(facts: dict[str, Fact], logs: Sequence[LogFact], documents: Sequence[DocumentFact]) -> list[JobFacts]:
    parts = [fact for fact in facts.values() if not isinstance(fact, NodeFact | SliceFact)]
    parts = [fact for fact in parts if not (isinstance(fact, EventFact) and fact.about.kind == "Node")]
    if not (parts or logs or documents):
        return []
    pods = [fact for fact in parts if isinstance(fact, PodFact)]
    names = sorted({pod.name for pod in pods} | {log.pod for log in logs} | {d.pod for d in documents if d.pod})
    controllers = [fact for fact in parts if isinstance(fact, ControllerFact)]
    if len(pods) == len(names) == 1:
        own = [fact for fact in controllers if tracking.parent_uid(fact) == pods[0].uid]
        return [JobFacts(root=pods[0], pods=pods, controllers=own)]
    times = [fact.seen for fact in parts] + [log.summary.first_at for log in logs] + [d.at for d in documents]
    seen = min(filter(None, times), default=0.0)
    root = ControllerFact(
        uid=placeholder_uid(LOOSE, *names, str(seen)),
        name=_common_prefix(names or [fact.about.name for fact in parts if isinstance(fact, EventFact)]) or "job",
        kind=LOOSE,
        namespace=parts[0].namespace if parts else "",
        seen=seen,
    )
    return [JobFacts(root=root, pods=pods, controllers=controllers)]


def _common_prefix(names: list[str]) -> str:
    words = zip(*(name.split("-") for name in names), strict=False)
    shared = []
    for column in words:
        if len(set(column)) > 1:
            break
        shared.append(column[0])
    return "-".join(shared)


def _add_absent_pods(
    job: JobFacts, facts: dict[str, Fact], logs: Sequence[LogFact], documents: Sequence[DocumentFact]
) -> None:
    events = [fact for fact in facts.values() if isinstance(fact, EventFact) and fact.about.kind == "Pod"]
    loose = isinstance(job.root, ControllerFact) and job.root.kind == LOOSE
    mentioned = {(log.pod, log.pod_uid) for log in logs} | {(d.pod, "") for d in documents if d.pod}
    mentioned |= {(e.about.name, e.about.uid) for e in events if loose or e.about.name.startswith(job.root.name + "-")}
    identified = {name for name, uid in mentioned if uid}
    job.pods = [
        PodFact(uid=uid or placeholder_uid(job.root.uid, name), name=name, namespace=job.root.namespace, seen=0.0)
        for name, uid in sorted(mentioned)
        if uid or name not in identified
    ]


def _removed_pods(job: JobFacts, facts: dict[str, Fact]) -> list[PodFact]:
    """A pod that was preempted or evicted is gone from a snapshot, and only its events are left."""
    names, patterns = {pod.name for pod in job.pods}, {_name_pattern(pod.name) for pod in job.pods}
    patterns |= {f"{job.root.name}-{role.name.lower()}-" for role in kinds.read(job)[0].roles}
    events = [fact for fact in facts.values() if isinstance(fact, EventFact) and fact.at >= (job.root.created or 0)]
    removed = {
        event.about.name: event.about.uid or placeholder_uid(job.root.uid, event.about.name)
        for event in events
        if event.about.kind == "Pod" and event.reason in _REMOVALS and event.namespace in ("", job.root.namespace)
        if event.about.uid not in facts and event.about.name not in names
        if _name_pattern(event.about.name) in patterns
    }
    return [PodFact(uid=uid, name=name, namespace=job.root.namespace, seen=0.0) for name, uid in removed.items()]


def _name_pattern(pod: str) -> str:
    """A pod's name without its index and its random suffix."""
    return re.sub(r"(?<=-)(?:[a-z0-9]{5}|\d+)$|(?<=-)\d+(?=-[a-z0-9]{5}$)", "", pod)


def _attach(job: JobFacts, facts: dict[str, Fact]) -> None:
    parts: list[Fact] = [job.root, *job.controllers, *job.pods]
    uids, nodes = {part.uid for part in parts}, {pod.node for pod in job.pods}
    names = {part.name for part in parts}
    loose = isinstance(job.root, ControllerFact) and job.root.kind == LOOSE
    for fact in facts.values():
        if isinstance(fact, NodeFact) and fact.name in nodes:
            job.nodes.append(fact)
        elif isinstance(fact, SliceFact) and fact.node in nodes:
            job.slices.append(fact)
        elif isinstance(fact, EventFact):
            about = fact.about
            by_name = not about.uid and about.name in names and fact.namespace in ("", job.root.namespace)
            # Pods that were never created leave only their job's events.
            only_evidence = loose and not job.pods
            if about.name in nodes if about.kind == "Node" else about.uid in uids or by_name or only_evidence:
                job.events.append(fact)
