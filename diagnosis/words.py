"""Wording that pages, alerts and the terminal share, so that none of them claims more than the verdict does."""

import re

from diagnosis.categories import CATEGORIES
from diagnosis.logs.lines import strip_colour
from diagnosis.logs.summary import Figure, Gpu, Location
from diagnosis.masking import mask
from diagnosis.times import duration
from diagnosis.verdict import Finding, FirstFailure, Incident, RankGroup, Retries, Rival, Verdict

ROLES = {"cause": "also failed by itself", "victim": "victim", "unexplained": "unexplained", "torn_down": "torn down"}
_RETRIES = {
    "now": "A retry will probably work.",
    "elsewhere": "A retry on another node will probably work.",
    "later": "A retry may work later.",
    "no": "A retry will probably fail in the same way.",
}
_HEDGES = {"high": "", "medium": "probably ", "low": "may have "}
_NAMES_A_MACHINE = re.compile("node|host|machine")
_MOST_RANGES = 6
_LONGEST_RIVAL = 200
_LONGEST_REASON = 140
# In the order in which they are shown. A figure that is not here is shown under its own name.
_FIGURES = {
    "bytes_asked": "{} asked for",
    "bytes_free": "{} free",
    "bytes_total": "{} in all",
    "bytes_allocated": "{} allocated",
    "bytes_reserved_unused": "{} reserved but unused",
    "xid": "Xid {}",
    "collective": "collective {}",
    "collective_number": "sequence number {}",
    "timeout_seconds": "timeout {}",
}


def claim(failure: FirstFailure) -> str:
    return "tied for first" if failure.tied_with else f"{_HEDGES[failure.confidence]}failed first"


def certainty(failure: FirstFailure) -> str:
    """Our confidence, or the name of the person who corrected the failure."""
    return f"corrected by {failure.correction.by}" if failure.correction else f"{failure.confidence} confidence"


def correction_lines(incident: Incident) -> list[str]:
    """The person's note and our own answer. Empty unless the incident was corrected."""
    correction, ours = incident.first_failure.correction, incident.diagnosed
    if correction is None or ours is None:
        return []
    answer = f"{ours.pod or 'no single pod'}, {CATEGORIES[ours.category].title}, {ours.confidence} confidence"
    note = [f"{correction.by} wrote: {correction.note}"] if correction.note else []
    return [*note, f"firstfault says: {answer}: {ours.message}"]


def what_to_do(failure: FirstFailure) -> str:
    """The advice, and whether a retry will help. It is empty if we know neither."""
    return f"{failure.advice} {_RETRIES.get(failure.retry, '')}".strip()


def next_step(failure: FirstFailure) -> str:
    """What to do. Most bugs in a job's code have no advice, so this says where to begin."""
    if failure.category == "user_error" and failure.location and not failure.advice:
        return f"Look for the bug at {file_and_line(failure.location)}. {what_to_do(failure)}".strip()
    return what_to_do(failure)


def nobody(failure: FirstFailure) -> str:
    return "No pod can be named" if failure.blame == "open" else "No single pod is at fault"


def replica_label(replica: str, noun: str = "replica") -> str:
    """A replica's name for people. A TrainJob's replicas are `node-0` and so on, which would read as nodes."""
    return f"{noun} {replica}" if _NAMES_A_MACHINE.search(replica) else replica


def with_rank(name: str, rank: int | None, local_rank: int | None = None) -> str:
    """Such as "worker-1, rank 3". A local rank is labelled as such, since it is unique only within its pod."""
    if rank is not None:
        process = f"rank {rank}"
    elif local_rank is not None:
        process = f"local rank {local_rank}"
    else:
        return name
    return f"{name}, {process}" if name else process.capitalize()


def file_and_line(location: Location) -> str:
    return f"{location.file.rpartition('/')[2]}:{location.line}"


def line_of_code(location: Location, *, whole_path: bool = False) -> str:
    """Such as "train.py:212 in train_step"."""
    where = f"{location.file}:{location.line}" if whole_path else file_and_line(location)
    return f"{where} in {location.function}" if location.function else where


def particulars(failure: FirstFailure) -> list[str]:
    """The GPU and the figures that the error gives, in units for people."""
    details = failure.details or {}
    names = [name for name in dict.fromkeys([*_FIGURES, *details]) if name in details]
    return ([gpu_name(failure.gpu)] if failure.gpu else []) + [_figure(name, details[name]) for name in names]


def gpu_name(gpu: Gpu) -> str:
    names = [str(gpu.index) if gpu.index is not None else "", gpu.pci and f"at PCI {gpu.pci}"]
    known = " ".join(filter(None, names))
    if not known:
        return gpu.uuid or "GPU"
    return f"GPU {known} ({gpu.uuid})" if gpu.uuid else f"GPU {known}"


def _figure(name: str, value: Figure) -> str:
    if not isinstance(value, str) and name.startswith("bytes_"):
        value = _size(value)
    elif not isinstance(value, str) and name.endswith("_seconds"):
        value = duration(value)
    return _FIGURES[name].format(value) if name in _FIGURES else f"{name.replace('_', ' ')} {value}"


def _size(size: float) -> str:
    """In the binary units that PyTorch prints."""
    unit = "bytes"
    for larger in ("KiB", "MiB", "GiB", "TiB"):
        if size >= 1024:
            size, unit = size / 1024, larger
    return f"{size:,.2f}".rstrip("0").rstrip(".") + f" {unit}"


def rival_name(rival: Rival) -> str:
    return with_rank(rival.pod or "", rival.rank) or "Another failure"


def doubt(rival: Rival) -> str:
    """The rival and what would settle it, in two sentences."""
    error = truncated(rival.message, _LONGEST_RIVAL)
    return (
        f"{rival_name(rival)} may be the cause instead: {error.rstrip('.')}. What would settle it: {rival.settled_by}"
    )


def rank_groups_to_show(incident: Incident) -> list[RankGroup]:
    """The incident's rank groups, or none if they would only repeat the rank that failed first."""
    groups = incident.rank_groups
    only_the_first = [group.ranks for group in groups] == [str(incident.first_failure.rank)]
    return [] if only_the_first else groups


def ranks(group: RankGroup) -> str:
    """Such as "ranks 0-12, 14-63". Scattered ranks of a large job could fill a page, so the rest are counted."""
    ranges = group.ranks.split(", ")[:_MOST_RANGES]
    ends = ([int(end) for end in each.split("-")] for each in ranges)
    rest = group.count - sum(each[-1] - each[0] + 1 for each in ends)
    return f"{'rank' if group.count == 1 else 'ranks'} {', '.join(ranges)}" + (f" and {rest:,} more" if rest else "")


def ending(group: RankGroup) -> str:
    """How the ranks of a group ended, in a few words."""
    return group.message if group.role == "torn_down" else CATEGORIES[group.category].title


def group_line(group: RankGroup) -> str:
    return f"{ranks(group)}: {ending(group)}"


def allowed(retries: Retries) -> int:
    """The retry limit to display."""
    if retries.fails_at is not None and retries.fails_at <= 1:
        return 0
    return max(0, retries.limit if retries.limit is not None else retries.fails_at or 0)


def why_not_counted(verdict: Verdict) -> str:
    """Why a job failed before reaching its retry limit. Empty if it did reach it, or if we cannot be sure."""
    retries = verdict.retries
    if verdict.state != "failed" or not retries.countable:
        return ""
    if any(finding.code == "failed_but_reported_succeeded" for finding in verdict.findings):
        return "This failure was not counted: the task exited 0, so its controller took it for a success."
    short_of_limit = retries.exact and retries.fails_at is not None and retries.counted < retries.fails_at
    if not (short_of_limit or retries.unlimited):
        return ""
    if verdict.latest_failure and verdict.latest_failure.category == "deadline":
        return "Its deadline ended it, however many retries were left."
    return "It ended without reaching a retry limit."


def controller_reason(verdict: Verdict) -> str:
    """The controller's reason, shortened and without colour codes: KubeRay quotes the job's log in its status."""
    return truncated(" ".join(mask(strip_colour(verdict.reason)).split()), _LONGEST_REASON)


def beside(finding: Finding, shown: FirstFailure | None) -> str:
    """A finding's message, without the error that has just been shown."""
    if shown is None:
        return finding.message
    return finding.message.replace(f": {shown.message.rstrip('.')}", "").rstrip(".") + "."


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def listed(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def truncated(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
