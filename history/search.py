"""The text that a search for jobs looks through, and the words of a search."""

import re
from collections.abc import Iterator

from diagnosis.categories import CATEGORIES, Category
from diagnosis.logs.lines import read_line, strip_colour
from diagnosis.masking import mask
from diagnosis.verdict import FirstFailure, Verdict
from history.models import Job, storable

MAX_SEARCH_TEXT = 4000
# Only the start of a long error is stored, so the rest of a pasted one could never match.
MAX_SEARCHED = 200
MOST_VICTIMS = 2  # how many victims of the latest incident have their errors searched too
# A stored error says `[pair.cc:553]` where the log has that source file's whole path.
_SOURCE_FOLDERS = re.compile(r"(?<!\S)\S*/(?=[\w.+-]+:\d)")

# People search for what kubectl showed them, and a verdict's message is in plainer words.
_KUBERNETES_REASONS: dict[Category, str] = {
    "host_oom": "OOMKilled",
    "image_pull": "ErrImagePull ImagePullBackOff",
    "config_error": "CreateContainerConfigError",
    "deadline": "DeadlineExceeded",
    "unschedulable": "FailedScheduling",
    "volume": "FailedMount FailedAttachVolume",
    "admission": "FailedCreate",
    "node_lost": "NodeNotReady",
}


def search_text(job: Job, verdict: Verdict) -> str:
    """The value of `Job.search`. The job's other columns have already been copied from `verdict`.

    The short parts come first, since the end is cut off for a job with many incidents.
    """
    run = verdict.run
    failures = [incident.first_failure for incident in reversed(verdict.incidents)]
    parts = [job.name, job.uid, job.owner, *([run.name, *run.ids.values()] if run else [])]
    parts += (name for failure in failures for name in _names_of_cause(failure))
    parts += (finding.code for finding in verdict.findings)
    parts += _how_it_failed(verdict)
    parts += (f"{at.file}:{at.line} in {at.function}" for failure in failures if (at := failure.location))
    parts += (text for failure in failures for text in (failure.message, failure.pod or "", failure.node or ""))
    parts += map(_cited_line, failures)
    parts += (victim.message for incident in verdict.incidents[-1:] for victim in incident.victims[:MOST_VICTIMS])
    return storable("\n".join(dict.fromkeys(filter(None, parts))).lower()[:MAX_SEARCH_TEXT])


def readings(query: str) -> list[list[str]]:
    """Two word lists: the query as typed, and as a pasted log line. A job matches if it has every word of either.

    Such a line is read as the stored error was. It loses its time, rank and other prefixes, and its secrets are masked.
    """
    as_error = " ".join(line.text for line in read_line(0, strip_colour(query)))
    as_error = _SOURCE_FOLDERS.sub("", mask(as_error))
    texts = dict.fromkeys(text[:MAX_SEARCHED].lower() for text in (query, as_error))
    return [words for text in texts if (words := text.split())]


def _names_of_cause(failure: FirstFailure) -> Iterator[str]:
    yield CATEGORIES[failure.category].title
    yield failure.category
    yield _KUBERNETES_REASONS.get(failure.category, "")
    yield failure.actor or ""


def _how_it_failed(verdict: Verdict) -> Iterator[str]:
    if verdict.state != "failed":
        return
    yield verdict.reason
    if verdict.retries.fails_at is not None and verdict.retries.counted >= verdict.retries.fails_at:
        yield "BackoffLimitExceeded"


def _cited_line(failure: FirstFailure) -> str:
    """The step that quotes a log, unless it only repeats the message."""
    text = next((step.text for step in failure.evidence if step.source == "log" and step.line), "")
    return "" if failure.message in text else text
