"""A recording: the objects, logs and error documents from files or from a snapshot of a cluster."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from diagnosis.assembly import LOOSE, assemble
from diagnosis.diagnose import last_own_evidence
from diagnosis.facts import (
    Attachment,
    CompactedRange,
    ControllerFact,
    DocumentFact,
    Gap,
    JobFacts,
    LogFact,
    NodeFact,
    PodFact,
    SliceFact,
)
from diagnosis.objects.common import placeholder_uid, placeholder_uid_of
from diagnosis.objects.observing import Observation
from diagnosis.progress import whole_logs
from diagnosis.times import latest
from history import log_reading
from history.compression import compress, decompress

NOTES = "firstfault.json"
FORMAT = 1  # grows only when an older firstfault would misread a recording

_RunKey = tuple[str, str, int]
_Object = TypeVar("_Object", bound=ControllerFact | PodFact | NodeFact | SliceFact)


class Notes(Struct, omit_defaults=True):
    """The content of firstfault.json: what an export needs beyond objects and logs, such as gaps and attachments."""

    format: int
    gaps: list[Gap] = []
    folds: dict[str, list[CompactedRange]] = {}  # by job UID
    vanished: dict[str, float] = {}  # by UID, when an object was found gone without its deletion being seen
    logs: list[LogFact] = []  # those that are missing, unfinished or expired; only the last have a summary
    attachments: dict[str, list[Attachment]] = {}  # by job UID
    saved_at: float | None = None  # for an imported job, the latest time in the files that it came from
    site_kind: str = ""  # the job's kind, if a site file described it


@dataclass(frozen=True, init=False, repr=False, eq=False)
class LogText(Sequence[Any]):
    """A log and its masked text. It behaves as the named tuple `(fact, text)`, which is public.

    It is no real tuple, because it keeps the text compressed: a job may have thousands of logs.
    """

    fact: LogFact
    compressed: bytes | None

    _fields = __match_args__ = ("fact", "text")

    def __init__(self, fact: LogFact, text: str = "", *, compressed: bytes | None = None) -> None:
        object.__setattr__(self, "fact", fact)
        object.__setattr__(self, "compressed", compressed or compress(text))

    @classmethod
    def of(cls, fact: LogFact, text: str) -> "LogText":
        """Masks and summarises a raw log."""
        summary, compressed = log_reading.read(text)
        return cls(replace(fact, summary=summary), compressed=compressed)

    @property
    def text(self) -> str:
        return decompress(self.compressed)

    @classmethod
    def _make(cls, values: Iterable[Any]) -> "LogText":
        return cls(*values)

    def _replace(self, *, fact: LogFact | None = None, text: str | None = None) -> "LogText":
        fact = fact or self.fact
        return LogText(fact, compressed=self.compressed) if text is None else LogText(fact, text)

    __replace__ = _replace

    def _asdict(self) -> dict[str, Any]:
        return {"fact": self.fact, "text": self.text}

    def __len__(self) -> int:
        return len(self._fields)

    def __getitem__(self, index: int | slice) -> Any:
        return tuple(self)[index] if isinstance(index, slice) else getattr(self, self._fields[index])

    def __eq__(self, other: object) -> bool:
        return tuple(self) == tuple(other) if isinstance(other, LogText | tuple) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __add__(self, other: Iterable[Any]) -> tuple[Any, ...]:
        return (*self, *other)

    def __radd__(self, other: Iterable[Any]) -> tuple[Any, ...]:
        return (*other, *self)

    def __repr__(self) -> str:
        return f"LogText(fact={self.fact!r}, text={self.text!r})"


class LazyTexts(Mapping[_RunKey, str]):
    def __init__(self, logs: dict[_RunKey, LogText]) -> None:
        self._logs = logs

    def __getitem__(self, key: _RunKey) -> str:
        return self._logs[key].text

    def compressed(self, key: _RunKey) -> bytes | None:
        """The text as the database stores it. We compressed it after masking it: no input file supplies these bytes."""
        return self._logs[key].compressed

    def __iter__(self) -> Iterator[_RunKey]:
        return iter(self._logs)

    def __len__(self) -> int:
        return len(self._logs)


@dataclass
class Recording:
    observations: list[Observation] = field(default_factory=list)
    logs: list[LogText] = field(default_factory=list)
    documents: list[DocumentFact] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    folds: dict[str, list[CompactedRange]] = field(default_factory=dict)
    vanished: dict[str, float] = field(default_factory=dict)
    files: int = 0  # how many could be read
    warnings: list[str] = field(default_factory=list)  # each names a file, and what of it was not used
    attachments: dict[str, list[Attachment]] = field(default_factory=dict)
    saved_at: float | None = None  # from firstfault.json
    kubectl_flags: tuple[str, ...] | None = None  # for a snapshot, the flags that reach its cluster
    undated: bool = False  # its events have only ages, so its times are made up and give only their order

    def jobs(self) -> list[JobFacts]:
        facts = [observation.fact for observation in self.observations]
        jobs = assemble(facts, [log.fact for log in self.logs], self.documents)
        self._adopt_logs(jobs)
        for job in jobs:
            if isinstance(job.root, ControllerFact) and job.root.kind == LOOSE and not job.root.seen:
                self._identify_by_content(job)
            uids = {pod.name: pod.uid for pod in job.pods}
            job.logs = [replace(log, pod_uid=log.pod_uid or uids[log.pod]) for log in job.logs]
            job.gaps, job.folds = list(self.gaps), self.folds.get(job.root.uid, [])
            job.attachments = self.attachments.get(job.root.uid, [])
            job.kubectl_flags = self.kubectl_flags
            job.controllers = [self._closed(controller) for controller in job.controllers]
            job.nodes = [self._closed(node) for node in job.nodes]
            job.slices = [self._closed(each) for each in job.slices]
            job.pods, job.root = [self._closed(pod) for pod in job.pods], self._closed(job.root)
            job.attachments = whole_logs.with_series(job, self.lazy_texts(job))
        saved_at = self._latest_time(jobs)
        for job in jobs:
            job.saved_at = saved_at
        return jobs

    def texts(self, job: JobFacts) -> dict[_RunKey, str]:
        """The job's logs, by pod UID, container and restart."""
        return dict(self.lazy_texts(job))

    def lazy_texts(self, job: JobFacts) -> LazyTexts:
        """Like `texts`, but a log is decompressed only when it is read."""
        uids = {pod.name: pod.uid for pod in job.pods}

        def key(log: LogFact) -> _RunKey:
            return log.pod_uid or uids.get(log.pod, ""), log.container, log.restart or 0

        return LazyTexts({key(log.fact): log for log in self.logs})

    def left_out(self, jobs: list[JobFacts]) -> list[str]:
        """A warning for each log and document that belongs to none of these jobs."""
        pods = {log.pod for job in jobs for log in job.logs}
        documents = {document for job in jobs for document in job.documents}
        strays = [f"the log of {pod}" for pod in sorted({log.fact.pod for log in self.logs} - pods)]
        strays += [document.name for document in self.documents if document not in documents]
        return [f"{stray} was not used, as it belongs to no pod of a job in the input" for stray in strays]

    def _latest_time(self, jobs: list[JobFacts]) -> float | None:
        """The latest time anywhere in the input. It shows how long a pending job has waited, which its own does not."""
        times = [time for seen in self.observations for time in (seen.fact.seen, seen.heartbeat)]
        return latest(self.saved_at, *times, *map(last_own_evidence, jobs)) or None

    def _adopt_logs(self, jobs: list[JobFacts]) -> None:
        """Gives a job the logs of its missing pods, by name. The pod that failed first is often deleted already."""
        used = {id(log) for job in jobs for log in job.logs}
        for log in (log.fact for log in self.logs if id(log.fact) not in used):
            parents = [job for job in jobs if log.pod.startswith(job.root.name + "-")]
            if job := max(reversed(parents), key=lambda job: len(job.root.name), default=None):
                uid = log.pod_uid or placeholder_uid(job.root.uid, log.pod)
                if all(pod.uid != uid for pod in job.pods):
                    job.pods.append(PodFact(uid=uid, name=log.pod, namespace=job.root.namespace, seen=0.0))
                job.logs.append(log)

    def _identify_by_content(self, job: JobFacts) -> None:
        """Derives the job's UID from its logs. Without times, only content tells one `worker-0.log` from another."""
        before = job.root.uid
        job.root.uid = placeholder_uid_of(chain([before], self._sorted_texts()))
        for pod in job.pods:
            if pod.uid == placeholder_uid(before, pod.name):
                pod.uid = placeholder_uid(job.root.uid, pod.name)

    def _sorted_texts(self) -> Iterator[str]:
        """Yields the logs in sorted order. Only those that begin alike are in memory together."""
        starts = sorted((log.text[:4096], place) for place, log in enumerate(self.logs))
        for _, alike in groupby(starts, key=itemgetter(0)):
            yield from sorted(self.logs[place].text for _, place in alike)

    def _closed(self, fact: _Object) -> _Object:
        at = self.vanished.get(fact.uid)
        return fact if at is None else replace(fact, gone_seen=at, vanished=True)
