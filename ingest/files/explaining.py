"""Diagnoses a recording, and words the notes for input that shows no failure."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from math import inf

import msgspec

from diagnosis import owners
from diagnosis.diagnose import diagnose, last_evidence
from diagnosis.facts import EventFact, JobFacts, NodeFact
from diagnosis.logs import omissions
from diagnosis.outbreaks import inputs
from diagnosis.outbreaks.describing import describe
from diagnosis.times import duration
from diagnosis.verdict import Affected, RankGroup, Step, Verdict
from diagnosis.words import count, listed
from ingest.files.recording import LazyTexts, Recording

_COLLECT = (
    "Collect the job, its pods and its events with `kubectl get KIND,pods,events -n NAMESPACE -o yaml`, and each pod's "
    "whole log with `kubectl logs POD --timestamps`, and again with `--previous` if it restarted. If the job is still "
    "in the cluster, `firstfault explain KIND/NAME -n NAMESPACE` collects it all."
)
_MOST_QUOTED, _MOST_NAMED = 3, 5


def jobs_of(recording: Recording) -> list[JobFacts]:
    """The recording's jobs. Those that share an error with other teams' jobs have that attached as evidence."""
    jobs = recording.jobs()
    inputs.attach_shared_errors(jobs, _owner_keys())
    return jobs


def notes_on_outbreaks(jobs: list[JobFacts], verdicts: list[Verdict]) -> list[str]:
    names = {verdict.uid: verdict.name for verdict in verdicts}
    notes = []
    for failures in inputs.outbreaks_among(jobs, verdicts, _owner_keys()):
        about = describe(failures, inf)
        struck = listed([names[uid] for uid in dict.fromkeys(each.job for each in failures)], _MOST_NAMED)
        lasted = duration((about.last_at - about.began_at).total_seconds())
        notes.append(f"An outbreak struck {struck} within {lasted}. {about.summary.rstrip('.')}. {about.advice}")
    return notes


def _owner_keys() -> list[str]:
    """Reads the server's setting from the environment, since `explain` does not load Django."""
    return (os.environ.get("FIRSTFAULT_OWNER_KEYS") or owners.DEFAULT_KEYS).replace(",", " ").split()


def verdict_on(job: JobFacts, recording: Recording, now: float | None = None) -> Verdict:
    """`now` defaults to the time of the job's last evidence."""
    verdict = diagnose(job, now or last_evidence(job)).verdict
    if recording.undated:
        verdict.retries.history = []
        _drop_times(verdict)
    _number_lines_as_files_do(verdict, recording.lazy_texts(job))
    return verdict


def _number_lines_as_files_do(verdict: Verdict, texts: LazyTexts) -> None:
    """Turns line numbers within a large log's excerpt into those of the whole file."""

    @cache
    def numbers(key: tuple[str, str, int]) -> Sequence[int]:
        text = texts.get(key, "")
        return omissions.file_numbers(text.split("\n")) if omissions.PREFIX in text else ()

    for each in {id(each): each for each in _structs(verdict)}.values():
        if isinstance(each, Step | Affected | RankGroup) and each.line and not getattr(each, "document", None):
            found = numbers((each.pod_uid or "", each.container or "", each.restart or 0))
            each.line = found[each.line - 1] if each.line <= len(found) else each.line


def note_on(job: JobFacts, verdict: Verdict) -> str:
    """A note for a job whose input shows neither a failure nor its state. Otherwise empty."""
    if verdict.state != "unknown" or verdict.incidents:
        return ""
    lines = sum(log.summary.lines for log in job.logs)
    read = [f"{count(len(job.logs), 'log')} ({count(lines, 'line')})"] if job.logs else []
    sizes = {"pod": sum(bool(pod.version) for pod in job.pods), "error document": len(job.documents)}
    read += [count(size, noun) for noun, size in (sizes | {"event": len(job.events)}).items() if size]
    shows = "It shows no failure that firstfault knows, nor whether the job runs or has ended."
    return _note(
        f"Read {listed(read, len(read)) if read else 'no log or status'} of {verdict.name}.", shows, job.events
    )


def note_on_no_job(recordings: list[Recording]) -> str:
    facts = [observation.fact for recording in recordings for observation in recording.observations]
    nodes = {fact.uid for fact in facts if isinstance(fact, NodeFact)}
    read = count(sum(recording.files for recording in recordings), "file")
    read += f", with {count(len(nodes), 'node')}" if nodes else ""
    shows = "The input holds no job, pod, log or error document, so it shows no failure of a job."
    return _note(f"Read {read}.", shows, [fact for fact in facts if isinstance(fact, EventFact)])


def _note(read: str, shows: str, events: list[EventFact]) -> str:
    warnings = dict.fromkeys(f"{e.reason}: {' '.join(e.message.split())[:200]}" for e in events if e.warning)
    quoted = "; ".join(f'"{warning}"' for warning in list(warnings)[-_MOST_QUOTED:])
    return " ".join(filter(None, (read, shows, quoted and f"Its events warn of {quoted}.", _COLLECT)))


def _drop_times(verdict: Verdict) -> None:
    for each in _structs(verdict):
        for name, item in msgspec.structs.asdict(each).items():
            if isinstance(item, datetime):
                setattr(each, name, None)


def _structs(value: object) -> Iterator[msgspec.Struct]:
    if isinstance(value, msgspec.Struct):
        yield value
        value = list(msgspec.structs.astuple(value))
    for item in value if isinstance(value, list) else ():
        yield from _structs(item)
