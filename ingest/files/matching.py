"""Ties each log file to the container run that printed it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from diagnosis.facts import Fact, LogFact, PodFact
from diagnosis.logs.lines import split_stamp
from diagnosis.logs.summary import Summary
from diagnosis.objects.merging import merge
from history import log_reading
from history.compression import compress, decompress
from ingest.files.logs import Origin
from ingest.files.recording import LogText
from ingest.files.text import storable_name

CLOCK_TOLERANCE = 2  # seconds: Kubernetes rounds its times down
MANY_LOGS = 200  # for fewer, starting child processes takes longer than reading them
_GENERIC = frozenset({"log", "logs", "stdout", "stderr", "out", "output", "current", "previous", "error", "errors"})


class SavedLog(NamedTuple):
    path: PurePosixPath
    origin: Origin
    compressed: bytes | None
    named: bool  # the user gave this file by name

    @property
    def text(self) -> str:
        return decompress(self.compressed)


def pods_by_name(facts: Iterable[Fact]) -> dict[str, list[PodFact]]:
    """The pods that have had each name, oldest first."""
    pods: dict[str, PodFact] = {}
    for fact in facts:
        merged = merge(pods[fact.uid], fact) if fact.uid in pods else fact
        if isinstance(merged, PodFact):
            pods[fact.uid] = merged
    named = defaultdict(list)
    for pod in sorted(pods.values(), key=lambda pod: (pod.created or pod.seen, pod.seen)):
        named[pod.name].append(pod)
    return dict(named)


def match(saved: list[SavedLog], pods: dict[str, list[PodFact]], warn: Callable[[str], None]) -> list[LogText]:
    """Files of one run are joined: a node rotates its logs, and people save stdout and stderr apart."""
    runs: dict[LogFact, list[LogText]] = defaultdict(list)
    named = [part for item in _with_pod_names(saved, pods) for part in _by_run(item, pods)]
    restarted = {item.origin.pod for item in named if item.origin.previous}
    by_uid = {pod.uid: pod.name for namesakes in pods.values() for pod in namesakes}
    for item, (summary, compressed) in zip(named, _read(named), strict=True):
        origin = item.origin
        log = LogText(LogFact(pod=origin.pod, summary=summary), compressed=compressed)
        if origin.guessed and not _is_log(item, log.fact.summary):
            warn(f"{item.path}: skipped, as it does not look like a log. If it is one, name it POD.log")
            continue
        if origin.pod_uid:
            key = LogFact(
                pod=by_uid.get(origin.pod_uid, origin.pod),
                pod_uid=origin.pod_uid, container=origin.container, restart=origin.restart,
            )  # fmt: skip
        elif origin.pod in pods:
            key = _run_of(origin, log.fact.summary, pods[origin.pod])
        else:
            restart = origin.restart or int(origin.pod in restarted and not origin.previous)
            key = LogFact(pod=origin.pod, container=origin.container, restart=restart)
        runs[key].append(log)
    return [_joined(key, parts) for key, parts in runs.items()]


def _read(saved: list[SavedLog]) -> Iterator[log_reading.ReadLog]:
    texts = (item.text for item in saved)
    return log_reading.read_in_parallel(texts) if len(saved) >= MANY_LOGS else map(log_reading.read, texts)


def document_pod(path: PurePosixPath, pods: Collection[str]) -> str:
    """The pod that wrote an error document, as far as its path shows."""
    folder = path.parent.name
    if path.parent.parent.name == "errors":
        return "" if folder.startswith("_") else storable_name(unquote(folder))
    return _pod_called(path.stem, pods) or _pod_called(folder, pods) or ""


def _with_pod_names(saved: list[SavedLog], pods: dict[str, list[PodFact]]) -> list[SavedLog]:
    folders = defaultdict(set)
    for item in saved:
        folders[item.origin.pod].add(_folder(item.path))
    only = next(iter(pods)) if len(saved) == len(pods) == 1 else None  # one pod and one log, however named
    named = []
    for item in saved:
        origin, folder = item.origin, _folder(item.path)
        if origin.guessed:
            if pod := _pod_called(origin.pod, pods) or only:
                origin = origin._replace(pod=pod, container=_container_in(origin.pod, pod, pods), guessed=False)
            elif pod := _pod_called(folder, pods):
                origin = origin._replace(pod=pod, container=_container_in(origin.pod, pod, pods), guessed=False)
                origin = origin._replace(previous=origin.previous or item.origin.pod == "previous")
            elif len(folders[origin.pod]) > 1:  # as in node-0/train.log and node-1/train.log
                container = "" if origin.pod in _GENERIC else origin.pod
                origin = origin._replace(pod=folder, container=container, previous=origin.pod == "previous")
        named.append(item._replace(origin=origin))
    return named


def _by_run(item: SavedLog, pods: dict[str, list[PodFact]]) -> list[SavedLog]:
    """Splits a log tool's export at each restart that the saved pods show."""
    origin = item.origin
    if not (origin.exported and origin.container and split_stamp(item.text[:50])[0]):
        return [item]
    origins: list[Origin] = []
    starts, ended = [], 0.0
    for pod in pods.get(origin.pod, []):
        for run in sorted((run for run in pod.runs if run.container == origin.container), key=lambda run: run.restart):
            if not origins:  # a pod's status holds only its last two runs
                origins.append(origin._replace(pod_uid=pod.uid, restart=max(run.restart - 1, 0)))
            starts.append(max(run.started or 0, ended))
            origins.append(origin._replace(pod_uid=pod.uid, restart=run.restart))
            ended = (run.finished or 0) + 1  # the stamp is rounded down
    lines = defaultdict(list)
    for line in item.text.removesuffix("\n").split("\n") if origins else []:
        lines[origins[bisect_right(starts, split_stamp(line)[0] or 0)]].append(line + "\n")
    return [item._replace(origin=run, compressed=compress("".join(own))) for run, own in lines.items()] or [item]


def _folder(path: PurePosixPath) -> str:
    return storable_name(next((part for part in reversed(path.parts[:-1]) if part not in _GENERIC), "log"))


def _pod_called(name: str, pods: Collection[str]) -> str | None:
    """People lengthen a pod's name, as in `ns_train-worker-0_pytorch`, or shorten it to `worker-0`."""
    if name in pods:
        return name
    words = _words(name)
    if within := [pod for pod in pods if _words(pod) in words]:
        return max(within, key=len)
    around = [pod for pod in pods if words in _words(pod)] if name not in _GENERIC else []
    return around[0] if len(around) == 1 else None


def _words(name: str) -> str:
    return "-" + re.sub(r"[_. ]", "-", name.lower()) + "-"


def _container_in(name: str, pod: str, pods: dict[str, list[PodFact]]) -> str:
    rest = _words(name).replace(_words(pod), "-")
    return max((c.name for c in pods[pod][-1].containers if _words(c.name) in rest), key=len, default="")


def _is_log(item: SavedLog, summary: Summary) -> bool:
    """A README taken for a log would be a pod that stayed silent, and so a suspect."""
    by_name = ".log" in item.path.name.lower() or item.path.parent.name == "logs" or item.origin.pod[-1].isdigit()
    return item.named or item.origin.exported or by_name or bool(summary.failed_attempts or summary.first_at)


def _run_of(origin: Origin, summary: Summary, namesakes: list[PodFact]) -> LogFact:
    at = summary.first_at
    earlier = [pod for pod in namesakes if at is None or (pod.created or 0) <= at] or namesakes[:1]
    pod = earlier[-1]
    regular = next((container.name for container in pod.containers if container.role == "regular"), "")
    container = origin.container or pod.annotations.get("kubectl.kubernetes.io/default-container") or regular
    runs = sorted((run for run in pod.runs if run.container == container), key=lambda run: run.restart)
    if at is not None:
        fitting = [run for run in runs if run.finished is None or at < run.finished + 1]
        fitting = [run for run in fitting if (run.started or 0) <= at + CLOCK_TOLERANCE][:1]
    else:
        # With no stamps: the latest run, unless that is still going and the log ends in a failure.
        ended = [run for run in runs if run.exit_code is not None]
        failed = bool(summary.failed_attempts) and not summary.failed_attempts[-1].restarted
        fitting = (ended if origin.previous or failed else runs)[-1:]
    restart = (fitting or runs)[-1].restart if runs else 0
    return LogFact(pod=pod.name, pod_uid=pod.uid, container=container, restart=restart)


def _joined(key: LogFact, parts: list[LogText]) -> LogText:
    kept: list[LogText] = []
    for part in sorted(parts, key=lambda part: -len(part.text)) if len(parts) > 1 else parts:
        if not any(part.text in longer.text for longer in kept):  # the same log, or its tail, saved twice
            kept.append(part)
    if len(kept) == 1:
        return kept[0]._replace(fact=replace(key, summary=kept[0].fact.summary))
    kept.sort(key=lambda part: (part.fact.summary.first_at or 0, bool(part.fact.summary.failed_attempts)))
    return LogText.of(key, "".join(part.text.removesuffix("\n") + "\n" for part in kept))
