"""Which pod, container run and line the evidence is opened at."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from diagnosis.digits import whole
from diagnosis.facts import PodFact
from diagnosis.verdict import Incident
from diagnosis.words import ROLES, claim
from history.models import Fact, Job, Log

MOST_PODS = 60
MOST_RUNS = 60


@dataclass(frozen=True)
class PodEntry:
    """A pod that can be selected, with the container run and log line to open it at."""

    pod: str
    pod_uid: str
    role: str = ""  # its role in the incident, in words
    container: str | None = None
    restart: int | None = None
    line: int | None = None


class PodOption(NamedTuple):
    pod_uid: str
    label: str


class RunOption(NamedTuple):
    container: str
    restart: int
    log: Log | None  # without its text

    @property
    def key(self) -> str:
        return f"{self.container}/{self.restart}"

    @property
    def label(self) -> str:
        return f"{self.container or 'log'}, run {self.restart + 1}"


class SelectedPod(NamedTuple):
    entry: PodEntry
    pod: PodFact | None
    runs: list[RunOption]
    run: RunOption | None
    line: int | None


def involved_pods(incident: Incident | None) -> list[PodEntry]:
    """The pods that took part in the incident. The one whose log has the error comes first."""
    if incident is None:
        return []
    failure = incident.first_failure
    found = {}
    if failure.pod and failure.pod_uid:
        found[failure.pod_uid] = PodEntry(failure.pod, failure.pod_uid, claim(failure))
    for each in (*incident.victims, *incident.torn_down):
        if each.pod_uid and each.pod_uid not in found:
            role = ROLES[each.role]
            found[each.pod_uid] = PodEntry(each.pod, each.pod_uid, role, each.container, each.restart, each.line)
    for step in sorted(failure.evidence, key=lambda step: step.line is None):
        if step.pod and step.pod_uid and step.restart is not None:
            entry = found.setdefault(step.pod_uid, PodEntry(step.pod, step.pod_uid))
            if entry.restart is None:
                found[step.pod_uid] = replace(entry, container=step.container, restart=step.restart, line=step.line)
    # The error may be in another pod's log: an MPI rank's is in the launcher's.
    opening = failure.evidence[0] if failure.evidence else None
    with_error = opening.pod_uid if opening and opening.line and not failure.by_elimination else failure.pod_uid
    return sorted(found.values(), key=lambda entry: entry.pod_uid != with_error)


def choices(job: Job, involved: list[PodEntry], chosen: PodEntry) -> list[PodOption]:
    """The pod menu: the involved pods, then the newest. Any other pod is found through the timeline."""
    newest = job.facts.filter(type=Fact.Type.POD).order_by("-id").values_list("name", "id", "uid")[:MOST_PODS]
    offered = {entry.pod_uid: entry for entry in [*involved[:MOST_PODS], chosen]}
    for name, _, uid in sorted(newest):
        if len(offered) < MOST_PODS:
            offered.setdefault(uid, PodEntry(name, uid))
    return options(job, list(offered.values()))


def options(job: Job, offered: list[PodEntry]) -> list[PodOption]:
    """Menu options with distinct labels. Some controllers give a replacement pod the name of the one it replaces."""
    ordinals = _ordinals(job, {entry.pod for entry in offered})
    return [
        PodOption(entry.pod_uid, entry.pod + ordinals.get(entry.pod_uid, "") + (entry.role and f" ({entry.role})"))
        for entry in offered
    ]


def _ordinals(job: Job, names: set[str]) -> dict[str, str]:
    """A suffix such as ", pod 2 of 5", by UID, for each pod that shares one of these names with another."""
    pods = job.facts.filter(type=Fact.Type.POD)
    uses = Counter(pods.filter(name__in=names).values_list("name", flat=True))
    reused = pods.filter(name__in=[name for name, times in uses.items() if times > 1]).order_by("id")
    namesakes = defaultdict(list)
    for pod in sorted((row.fact for row in reused), key=lambda pod: pod.created or pod.seen):
        namesakes[pod.name].append(pod.uid)
    kept = " kept" if job.folds else ""
    return {
        uid: f", pod {number} of {len(uids)}{kept}" for uids in namesakes.values() for number, uid in enumerate(uids, 1)
    }


def select(
    job: Job, involved: list[PodEntry], pod_uid: str = "", run_key: str = "", line: str = ""
) -> SelectedPod | None:
    pods = job.facts.filter(type=Fact.Type.POD)
    entry = next((each for each in involved if each.pod_uid == pod_uid), None)
    row = pods.filter(uid=pod_uid).first() if pod_uid and "\0" not in pod_uid else None
    if entry is None and row is None:
        entry = _default_pod(job, involved)
        row = pods.filter(uid=entry.pod_uid).first() if entry else pods.order_by("name", "-id").first()
    if entry is None:
        if row is None:
            return None
        entry = PodEntry(row.name, row.uid)
    pod = fact if row and isinstance(fact := row.fact, PodFact) else None
    runs = _runs(job, entry, pod)
    expected = next((run for run in runs if (run.container, run.restart) == (entry.container, entry.restart)), None)
    run = next((run for run in runs if run.key == run_key), None) or expected or _default_run(runs, pod)
    asked = whole(line)
    listed = [each for each in runs[:-MOST_RUNS] if each is run] + runs[-MOST_RUNS:]
    return SelectedPod(entry, pod, listed, run, asked or (entry.line if run is expected else None))


def _default_pod(job: Job, involved: list[PodEntry]) -> PodEntry | None:
    if involved:
        return involved[0]
    log = job.logs.filter(missing="").only("job", "pod", "pod_uid").order_by("pod").first()
    return PodEntry(log.pod, log.pod_uid) if log else None


def _runs(job: Job, entry: PodEntry, pod: PodFact | None) -> list[RunOption]:
    logs = {(log.container, log.restart): log for log in job.logs.filter(pod_uid=entry.pod_uid).without_text()}
    keys = set(logs) | {(run.container, run.restart) for run in (pod.runs if pod else [])}
    return [RunOption(*key, logs.get(key)) for key in sorted(keys, key=lambda key: (key[1], key[0]))]


def _default_run(runs: list[RunOption], pod: PodFact | None) -> RunOption | None:
    main = next((each.name for each in pod.containers if each.role == "regular"), "") if pod else ""
    return max(
        runs,
        key=lambda run: (bool(run.log and not run.log.missing), run.container == main, run.restart),
        default=None,
    )
