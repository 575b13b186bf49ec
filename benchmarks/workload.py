"""Jobs of any size and number, multiplied from the recordings. An event's bytes are made when they are sent."""

import json
import re
import time
from collections.abc import Iterable
from typing import NamedTuple
from uuid import NAMESPACE_DNS, uuid5

from benchmarks.recorded import REPLICAS, Line, Recorded

FAILING, HEALTHY = "job-rank-raises", "job-healthy"
NODES = 2048
SPREAD = 2.0  # seconds between a job's first replica and its last
_COUNTS = re.compile(rb'("(?:parallelism|completions|active|ready|failed|succeeded)":)(\d)')

Blanks = dict[bytes, bytes]


class Event(NamedTuple):
    at: float
    line: Line
    blanks: Blanks

    def object(self, version: int) -> bytes:
        return self.line.template % (self.blanks | {b"version": b"%d" % version})

    @property
    def log(self) -> bytes:
        return self.line.log % self.blanks

    @property
    def exited(self) -> bool:
        return b'"terminated":{' in self.line.template

    def edited(self, old: bytes, new: bytes) -> "Event":
        return self._replace(line=self.line._replace(template=self.line.template.replace(old, new)))


class Job(NamedTuple):
    name: str
    uid: str
    replicas: int
    state: str
    culprit: str  # the pod that fails first
    events: list[Event]


def recorded(name: str, ago: float = 0) -> Recorded:
    return Recorded(name, time.time() - ago)


def job(
    model: Recorded, number: int, replicas: int, *, start: float = 0, attempt: int = 0, place: float = 2 / 3
) -> Job:
    """Replicas are reported in order. The one at `place` replays the recorded culprit, and the rest its peers."""
    name, guilty = f"train{number}", int(replicas * place)
    shared = _blanks(job=name, job_uid=_uid(name), namespace=f"team-{number % 8}", culprit_ip=_ip(guilty))

    def scaled(line: Line) -> Line:
        template = _COUNTS.sub(lambda count: b"%s%d" % (count[1], int(count[2]) * replicas // REPLICAS), line.template)
        return line._replace(template=template)

    events = [Event(start + line.at + (SPREAD if n else 0), scaled(line), shared) for n, line in enumerate(model.job)]
    for index in range(replicas):
        pod = f"{name}-{index}-x{attempt}"
        node = f"gpu-node-{(number * replicas + index) % NODES}"
        own = shared | _blanks(pod=pod, pod_uid=_uid(pod), index=str(index), ip=_ip(index), node=node)
        life = model.culprit if model.culprit and index == guilty else model.others[index % len(model.others)]
        events += [Event(start + line.at + SPREAD * index / replicas, line, own) for line in life]
    culprit = f"{name}-{guilty}-x{attempt}" if model.culprit else ""
    return Job(name, _uid(name), replicas, model.truth["state"][0], culprit, in_order(events))


def jobs(numbers: range, replicas: int = 16) -> list[Job]:
    """One starts every quarter of a second, and every fourth fails."""
    failing, healthy = recorded(FAILING), recorded(HEALTHY)
    return [job(healthy if n % 4 else failing, n, replicas, start=(n - numbers.start) / 4) for n in numbers]


def stream(some: Iterable[Job]) -> list[Event]:
    return in_order(event for each in some for event in each.events)


def in_order(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda event: event.at)


def of_kind(kind: str, events: Iterable[Event]) -> list[Event]:
    return [event for event in events if event.line.kind == kind]


def nodes() -> list[Event]:
    line = recorded(HEALTHY).node[0]
    return [Event(0, line, _blanks(node=f"gpu-node-{number}")) for number in range(NODES)]


def while_running(events: Iterable[Event]) -> tuple[list[Event], list[Event]]:
    """A failing job's events up to ten seconds in, when all of its pods run, and the rest."""
    both: tuple[list[Event], list[Event]] = [], []
    for event in events:
        both[event.line.at > 10].append(event)
    return both


def latest(events: Iterable[Event]) -> list[Event]:
    """The last event of each Job and pod."""
    kept = (event for event in events if event.line.kind in ("Job", "Pod"))
    return list({event.blanks.get(b"pod_uid") or event.blanks[b"job_uid"]: event for event in kept}.values())


def deletions(events: Iterable[Event]) -> list[Event]:
    return [event._replace(line=event.line._replace(type="DELETED")) for event in latest(events)]


def foreign_pods(count: int) -> list[Event]:
    """Running pods of Deployments, ten to each."""
    pod = of_kind("Pod", while_running(job(recorded(HEALTHY), 0, 1).events)[0])[-1]
    pod = pod.edited(b'"apiVersion":"batch/v1","kind":"Job"', b'"apiVersion":"apps/v1","kind":"ReplicaSet"')
    assert json.loads(pod.object(1))["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet"
    names = ((f"web{n // 10}", f"web{n // 10}-{n % 10}") for n in range(count))
    return [
        pod._replace(blanks=pod.blanks | _blanks(job=owner, job_uid=_uid(owner), pod=name, pod_uid=_uid(name)))
        for owner, name in names
    ]


def _blanks(**values: str) -> Blanks:
    return {name.encode(): value.encode() for name, value in values.items()}


def _uid(name: str) -> str:
    return str(uuid5(NAMESPACE_DNS, name))


def _ip(index: int) -> str:
    return f"10.1.{index // 250}.{index % 250 + 1}"
