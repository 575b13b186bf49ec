"""The traceback of an incident's first failure: the job's own frames open, and those of libraries folded."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from diagnosis.facts import PodFact
from diagnosis.logs.frames import Frame, Link, Traceback
from diagnosis.logs.summary import Location
from diagnosis.logs.views import last_tracebacks, library, tracebacks_at
from diagnosis.masking import mask
from diagnosis.shortening import shortened
from diagnosis.verdict import FirstFailure, Step
from diagnosis.words import count, listed
from history.models import Fact, Job, Log, encode

# A runaway recursion or retry loop prints thousands of frames or exceptions. The log has those that we leave out.
MOST_EXCEPTIONS = 8
MOST_FRAMES = 200  # of one exception
MOST_OPEN = 8  # frames of one exception that are not folded

_LINKS: dict[Link, str] = {
    "from": "That was the direct cause of",
    "during": "While that was being handled",
    "wraps": "That was passed on from another process as",
}

Chain = tuple[Traceback, ...]


class ShownFrame(NamedTuple):
    folder: str
    file: str
    line: int
    function: str
    source: str
    is_location: bool  # the verdict names this line


class FrameGroup(NamedTuple):
    """Frames in a row that are all open, or all in one fold."""

    fold: str  # its label, such as "7 frames in torch". Empty if they are open
    frames: list[ShownFrame]


class ShownException(NamedTuple):
    link: str  # how it follows the one before it
    text: str
    groups: list[FrameGroup]
    frames_left_out: int
    tangled: bool


class ShownTraceback(NamedTuple):
    step: Step  # says where it was read
    exceptions: list[ShownException]
    exceptions_left_out: int


def traceback(job: Job, failure: FirstFailure) -> ShownTraceback | None:
    for step in _quoting_steps(failure):
        for chain in _chains(job, step, failure.message):
            if _fits(chain, failure.location):
                return _shown(step, chain, failure.location)
    return None


def _quoting_steps(failure: FirstFailure) -> Iterator[Step]:
    """The evidence steps that quote the first error. A traceback is looked for only there, never in a victim's log."""
    quoting = [step for step in failure.evidence if failure.message in step.text and step.pod_uid]
    # The first step may come from a launcher pod, which logs the errors of other pods.
    return (step for step in quoting if step.pod_uid in (failure.pod_uid, failure.evidence[0].pod_uid))


def _chains(job: Job, step: Step, error: str) -> Iterator[Chain]:
    if step.document:
        # All pods' documents may have the same name, and every version of an overwritten one is kept.
        rows = job.documents.filter(data__contains=encode(error)).filter(data__contains=encode(step.document))
        of_its_pod = rows.filter(data__contains=encode(step.pod))
        if row := of_its_pod.order_by("id").last() or rows.order_by("id").last():
            yield _in_message(row.fact.message)
    elif step.source == "log" and step.line:
        run = {"pod_uid": step.pod_uid, "container": step.container or "", "restart": step.restart or 0}
        for version in job.logs.filter(**run, missing="").values_list("id", "saved_at", "made_by"):
            yield _in_log(*version, step.line)
    elif step.rule == "termination-message":
        pods = (row.fact for row in job.facts.filter(type=Fact.Type.POD, uid=step.pod_uid))
        runs = (run for pod in pods if isinstance(pod, PodFact) for run in pod.runs)
        yield from (_in_message(r.message) for r in runs if (r.container, r.restart) == (step.container, step.restart))


@lru_cache(maxsize=64)
def _in_log(log_id: int, saved_at: datetime, made_by: int, line: int) -> Chain:
    """Cached by the log's version, so that a live update does not read an unchanged log again."""
    log = Log.objects.filter(id=log_id).first()
    return tracebacks_at(log.text if log else "", line)


_in_message = lru_cache(maxsize=16)(last_tracebacks)


def _fits(chain: Chain, location: Location | None) -> bool:
    """Checks that this is the verdict's traceback. A log that was saved again may have another on that line."""
    return any(location is None or _is_at(frame, location) for each in chain for frame in each.frames)


def _is_at(frame: Frame, location: Location | None) -> bool:
    if location is None or (frame.line, frame.function) != (location.line, location.function):
        return False
    return mask(frame.file) == location.file


def _shown(step: Step, chain: Chain, location: Location | None) -> ShownTraceback:
    kept = chain[:MOST_EXCEPTIONS]
    exceptions = [
        ShownException(
            link=_LINKS.get(each.link, "Then") if index else "",
            text=shortened(each.exception),
            groups=_frame_groups(each.frames[-MOST_FRAMES:], None if each.tangled else location),
            frames_left_out=max(0, len(each.frames) - MOST_FRAMES),
            tangled=each.tangled,
        )
        for index, each in enumerate(kept)
    ]
    return ShownTraceback(step, exceptions, len(chain) - len(kept))


def _frame_groups(frames: Sequence[Frame], location: Location | None) -> list[FrameGroup]:
    named = max((index for index, frame in enumerate(frames) if _is_at(frame, location)), default=None)
    opened = [index for index, frame in enumerate(frames) if frame.is_own or index == named][-MOST_OPEN:]
    groups = []
    for is_open, run in groupby(range(len(frames)), key=opened.__contains__):
        indexes = list(run)
        label = "" if is_open else _fold_label([frames[index] for index in indexes])
        groups.append(FrameGroup(label, [_shown_frame(frames[index], index == named) for index in indexes]))
    return groups


def _fold_label(frames: Sequence[Frame]) -> str:
    names = dict.fromkeys("the job’s code" if frame.is_own else mask(library(frame)) for frame in frames)
    return f"{count(len(frames), 'frame')} in {listed(list(names), 3)}"


def _shown_frame(frame: Frame, is_location: bool) -> ShownFrame:
    # Masked again: taking off colour codes and JSON quoting can bring a name and its secret together.
    folder, slash, file = mask(frame.file).rpartition("/")
    return ShownFrame(folder + slash, file, frame.line, frame.function, shortened(frame.source), is_location)
