"""Turns descriptions and event tables into the observations that `-o yaml` would have given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf

from diagnosis.facts import TIME_ERROR, ControllerFact, EventFact, Fact, NodeFact, PodFact
from diagnosis.objects.common import placeholder_uid
from diagnosis.objects.observing import Malformed, Observation, observe
from diagnosis.times import latest, moment
from ingest.files.described import jobs, timestamping
from ingest.files.described.events import Row, Subject
from ingest.files.described.lines import Object
from ingest.files.described.pastes import Description, Output
from ingest.files.described.timestamping import Clock

Warn = Callable[[str], None]

_OBSTACLES = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "NetworkNotReady", "Failed")
_PLACED = ("Scheduled", "Pulling", "Pulled", "Created", "Started", "Killing", "Evicted")
_DISRUPTIONS = {"Preempted": "PreemptionByScheduler", "TaintManagerEviction": "DeletionByTaintManager"}


def observations(
    outputs: Sequence[Output], saved: Sequence[Fact], uids: Mapping[str, str], log_time: float | None, warn: Warn
) -> tuple[list[Observation], bool]:
    """Returns the observations, and True if their times are made up.

    `saved` are the facts that came as YAML or JSON. `uids` are the pod UIDs that the logs' paths give, by pod name.
    """
    known = {_subject(fact): fact for fact in saved if not isinstance(fact, EventFact)}
    descriptions = [each for output in outputs for each in output.descriptions]
    _reconcile(descriptions, known)
    facts = _identified(descriptions, known, uids)
    last = latest(log_time, *(fact.seen or None for fact in (*facts.values(), *saved)))
    rows: dict[Subject, list[tuple[Row, Clock]]] = {}
    found: list[tuple[str, Description, Clock]] = []
    for output in outputs:
        clock = timestamping.clock(output, facts, last, alone=len(outputs) == 1)
        if clock.error == inf and any(each.rows for each in output.descriptions):
            warn(f"{output.file}: its events have only ages, so their order against the other input is a guess")
        for each in output.descriptions:
            rows.setdefault(each.subject, []).extend((row, clock) for row in each.rows)
            found.append((output.file, each, clock))
    saved_events = {(fact.about.name, fact.reason) for fact in saved if isinstance(fact, EventFact)}
    events = {subject: list(_events(subject, own, facts.get(subject), saved_events)) for subject, own in rows.items()}
    seen = [observe("ADDED", event, None) for own in events.values() for event in own]
    for file, each, clock in found:
        if each.object:
            try:
                # A pod with no node has no time of its own to show how long it has waited.
                is_unplaced = {"type": "PodScheduled", "status": "False"} in _conditions(each.object)
                _complete(each.object, each, events[each.subject], clock)
                seen.append(observe("ADDED", each.object, clock.now if is_unplaced else None))
            except Malformed as error:
                warn(f"{file}: skipped {each.subject.name[:253]} ({error})")
    return list(filter(None, seen)), last is None


def _conditions(obj: Object) -> list[Object]:
    return list(obj["status"]["conditions"]) if obj["kind"] == "Pod" else []


def _subject(fact: Fact) -> Subject:
    if isinstance(fact, ControllerFact):
        return Subject(fact.kind.removeprefix("Volcano"), fact.namespace, fact.name)
    return Subject("Node" if isinstance(fact, NodeFact) else "Pod", fact.namespace, fact.name)


def _reconcile(descriptions: list[Description], known: Mapping[Subject, Fact]) -> None:
    """Fills in the namespaces that a table leaves out, and drops descriptions of objects that came as YAML too."""
    subjects = [*known, *(each.subject for each in descriptions)]
    namespaces = {(each.kind, each.name): each.namespace for each in subjects if each.namespace}
    for each in descriptions:
        kind, namespace, name = each.subject
        each.subject = Subject(kind, "" if kind == "Node" else namespace or namespaces.get((kind, name), ""), name)
        if each.subject in known:
            each.object = None
        elif each.object:
            each.object["metadata"]["namespace"] = each.subject.namespace
    if not known and not any(each.object for each in descriptions):
        _add_failed_job(descriptions)


def _add_failed_job(descriptions: list[Description]) -> None:
    """If the input has only events, and they show exactly one job failing, makes an object for that job."""
    ended = [each for each in descriptions if any(_ends_a_job(each.subject.kind, row.reason) for row in each.rows)]
    if len({each.subject for each in ended}) != 1:
        return
    kind, namespace, name = ended[0].subject
    if all(each.subject.name.startswith(f"{name}-") for each in descriptions if each.subject.kind == "Pod"):
        version = f"{'batch' if kind == 'Job' else ''}/from its events alone"  # so no retries are counted
        metadata = {"name": name, "namespace": namespace}
        ended[0].object = {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": {}, "status": {}}


def _ends_a_job(kind: str, reason: str) -> bool:
    return reason in jobs.FAILURES if kind == "Job" else kind != "Pod" and reason == f"{kind}Failed"


def _identified(
    descriptions: list[Description], known: Mapping[Subject, Fact], pod_uids: Mapping[str, str]
) -> dict[Subject, Fact]:
    """Gives each object and its owner a UID, which most descriptions lack. Returns all that is known so far."""
    objects = [(each.subject, each.object) for each in descriptions if each.object]
    uids = {Subject(f.owner.kind, f.namespace, f.owner.name): f.owner.uid for f in known.values() if f.owner}
    uids |= {subject: fact.uid for subject, fact in known.items()}
    uids |= {subject: obj["metadata"]["uid"] for subject, obj in objects if obj["metadata"].get("uid")}
    facts = dict(known)
    for subject, obj in objects:
        metadata = obj["metadata"]
        from_a_log = pod_uids.get(subject.name) if subject.kind == "Pod" else None
        metadata["uid"] = uids.get(subject) or from_a_log or placeholder_uid(*subject)
        for owner in metadata.get("ownerReferences", []):
            if isinstance(owner, dict) and not owner.get("uid"):
                its = Subject(str(owner.get("kind")), subject.namespace, str(owner.get("name")))
                owner["uid"] = uids.get(its) or placeholder_uid(*its)
                if "volcano.sh/job-name" in metadata["labels"] and its.kind == "Job":
                    owner["apiVersion"] = "batch.volcano.sh/v1alpha1"
        try:
            if seen := observe("ADDED", obj, None):
                facts[subject] = seen.fact
        except Malformed:
            continue  # it is reported once it is complete
    _share_restart_policies([obj for _, obj in objects])
    return facts


def _share_restart_policies(objects: list[Object]) -> None:
    """Copies the restart policy that one pod of a Job reveals to the Job and its other pods."""
    for job in (obj for obj in objects if obj["apiVersion"].startswith("batch/") and "template" in obj["spec"]):
        uid = job["metadata"]["uid"]
        owned = (obj for obj in objects if obj["kind"] == "Pod" and obj["metadata"]["ownerReferences"])
        specs = [pod["spec"] for pod in owned if pod["metadata"]["ownerReferences"][0]["uid"] == uid]
        if policy := max((spec["restartPolicy"] for spec in specs), default=""):
            for spec in (job["spec"]["template"]["spec"], *specs):
                spec["restartPolicy"] = policy


def _events(
    subject: Subject, rows: list[tuple[Row, Clock]], about: Fact | None, saved_events: set[tuple[str, str]]
) -> Iterator[Object]:
    """Turns rows into Events. One that is in two outputs is kept once, with the more exact time."""
    reference = {"kind": subject.kind, "namespace": subject.namespace, "name": subject.name}
    if about:
        reference["uid"] = about.uid
    all_rows = [row for row, _ in rows]
    best: dict[tuple[str, str], Clock] = {}
    for number, (row, clock) in sorted(enumerate(rows), key=lambda pair: pair[1][1].error):
        is_copy = best.setdefault((row.reason, row.message[:40]), clock) is not clock
        if is_copy or (subject.name, row.reason) in saved_events or _was_overcome(number, all_rows, about):
            continue
        first, last = (timestamping.event_time(clock, row, age, about) for age in (row.first, row.last))
        yield {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {
                "name": f"{subject.name[:200]}.{placeholder_uid(*subject, row.reason, row.message, str(first))[:16]}",
                "annotations": {TIME_ERROR: str(clock.error_of(row.first))},
            },
            "involvedObject": reference,
            "type": row.type,
            "reason": row.reason,
            "message": row.message,
            "source": {"component": row.source},
            "firstTimestamp": _stamp(first),
            "lastTimestamp": _stamp(last),
            "count": row.count,
        }


def _was_overcome(number: int, rows: list[Row], about: Fact | None) -> bool:
    """True if a later event shows that the pod got past this obstacle. Used only when its status is missing."""
    row = rows[number]
    if isinstance(about, PodFact) or row.reason not in ("FailedScheduling", *_OBSTACLES):
        return False
    signs = _PLACED if row.reason == "FailedScheduling" else ("Started",)
    later = ((other.last, -n) for n, other in enumerate(rows) if other.reason in signs and other.last)
    return any(row.last is None or each < (row.last, -number) for each in later)


def _complete(obj: Object, description: Description, events: list[Object], clock: Clock) -> None:
    """Fills in the times and conditions that a description shows only through its events."""
    metadata, status = obj["metadata"], obj["status"]
    times = [event["firstTimestamp"] for event in events]
    metadata["creationTimestamp"] = metadata.get("creationTimestamp") or min(times, default=_stamp(clock.now))
    newest = {event["reason"]: event for event in sorted(events, key=lambda event: event["lastTimestamp"])}
    if obj["kind"] == "Pod":
        _complete_pod(obj, description, newest, clock)
    elif not status.get("conditions"):
        _complete_job(obj, newest, clock)


def _complete_job(job: Object, newest: Mapping[str, Object], clock: Clock) -> None:
    spec, status = job["spec"], job["status"]
    causes = [_cause(event) for reason, event in newest.items() if _ends_a_job(job["kind"], reason)]
    if job["apiVersion"] == "batch/v1":
        is_past_its_limit = status.get("failed", 0) > spec.get("backoffLimit", inf)
        if is_past_its_limit and not status.get("active"):  # the event that said so is kept for an hour only
            causes.append({"reason": "BackoffLimitExceeded", "lastTransitionTime": _stamp(clock.now)})
        elif "BackoffLimitExceeded" in newest and "failed" in status and not is_past_its_limit:
            spec["template"]["spec"]["restartPolicy"] = "OnFailure"  # so it was restarts that were counted
    status["conditions"] = [{"type": "Failed", "status": "True"} | cause for cause in causes[:1]]


def _complete_pod(pod: Object, description: Description, newest: Mapping[str, Object], clock: Clock) -> None:
    stop = next((newest[reason] for reason in timestamping.STOPS if reason in newest), None)
    for condition in pod["status"]["conditions"]:
        if condition["type"] == "PodScheduled":
            condition["lastTransitionTime"] = pod["metadata"]["creationTimestamp"]
            if condition["status"] == "False":
                refusal = newest.get("FailedScheduling")
                condition |= (_cause(refusal) if refusal else {}) | {"reason": "Unschedulable"}
        elif reason := next((reason for reason in _DISRUPTIONS if reason in newest), None):
            condition |= _cause(newest[reason]) | {"reason": _DISRUPTIONS[reason]}
        elif pod["status"]["reason"]:
            condition |= {"reason": "TerminationByKubelet", "message": pod["status"]["message"]}
        elif stop:
            condition["lastTransitionTime"] = stop["lastTimestamp"]
    if age := description.terminating:
        asked = clock.now - (age.seconds + description.grace if age.seconds else 0)
        pod["metadata"]["deletionTimestamp"] = stop["lastTimestamp"] if stop else _stamp(asked)


def _cause(event: Object) -> Object:
    return {"reason": event["reason"], "message": event["message"], "lastTransitionTime": event["firstTimestamp"]}


def _stamp(at: float) -> str:
    return moment(round(max(at, 0))).isoformat()
