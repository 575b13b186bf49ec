"""Puts an outbreak into words. It uses only the failures given, so it reveals nothing about any others."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct

from diagnosis.categories import CATEGORIES, Blame, Category
from diagnosis.outbreaks.causes import CauseKind
from diagnosis.outbreaks.failures import Failure
from diagnosis.tolerances import OUTBREAK_QUIET
from diagnosis.words import count, truncated

_ADVICE: dict[CauseKind, str] = {
    "service": "Check the service's status, and retry these jobs once it is back.",
    "node": "Cordon the node, and retry these jobs elsewhere.",
    "pool": "Look for a rollout, an upgrade or a shortage of capacity that reached these nodes together.",
    "zone": "Check the provider's status for the zone, and look for a rollout that reached these nodes together.",
    "volume": "Check the storage and its driver, and retry these jobs once it is back.",
    "image": "Check that the image is still in its registry, and that the cluster's credentials for it still hold.",
    "error": "Look for a change to something that these jobs share, such as an image, a package, a volume or a secret.",
}


class Description(Struct, kw_only=True):
    cause: CauseKind
    name: str | None  # of the host, node, pool, zone, volume or image
    category: Category  # the commonest
    blame: Blame
    summary: str
    message: str  # of the earliest failure in that category
    advice: str
    job_count: int
    incident_count: int
    began_at: datetime
    last_at: datetime
    ended_at: datetime | None  # `last_at`, once no job has failed this way for a while


def describe(failures: Sequence[Failure], now: float) -> Description:
    failures = sorted(failures, key=lambda each: (each.at, each.id))
    category = Counter(each.category for each in failures).most_common(1)[0][0]
    message = next(each.message for each in failures if each.category == category)
    shared = _shared(failures)
    kind, name = shared[0]
    blame = CATEGORIES[category].blame
    jobs, last = len({each.job for each in failures}), datetime.fromtimestamp(failures[-1].at, UTC)
    return Description(
        cause=kind,
        name=name or None,
        category=category,
        blame="open" if blame == "job" else blame,  # unrelated teams are unlikely to have the same bug
        summary=_summary(shared, category, message, count(jobs, "job"), {each.node for each in failures}),
        message=message,
        advice=_ADVICE[kind],
        job_count=jobs,
        incident_count=len(failures),
        began_at=datetime.fromtimestamp(failures[0].at, UTC),
        last_at=last,
        ended_at=last if now > failures[-1].at + OUTBREAK_QUIET else None,
    )


def _shared(failures: Sequence[Failure]) -> list[tuple[CauseKind, str]]:
    """The causes that most failures share, narrowest first. Just after a verdict changes, none may be shared by all."""
    tally = Counter((cause.kind, cause.name) for failure in failures for cause in failure.causes)
    most = max(tally.values())
    return [cause for cause, failure_count in tally.items() if failure_count == most]


def _summary(shared: list[tuple[CauseKind, str]], category: Category, message: str, jobs: str, nodes: set[str]) -> str:
    kind, name = shared[0]
    title = CATEGORIES[category].title
    places = " and ".join(f"{each} {called}" for each, called in shared if called)
    only_node = f", all on {next(iter(nodes))}" if len(nodes) == 1 and all(nodes) else ""
    many_nodes = f"{title}: {jobs} on {count(len(nodes), 'node')}" + (f" in {places}" if places else "")
    summaries: dict[CauseKind, str] = {
        "service": f"{name or 'An outside service'} failed {jobs}",
        "node": f"{title}: {jobs} on {name}",
        "pool": many_nodes,
        "zone": many_nodes,
        "volume": f"{jobs} could not use {f'the volume {name}' if name else 'their volumes'}",
        "image": f"{jobs} could not pull {name}",
        "error": f"The same error in {jobs}{only_node}: {_one_line(message)}",
    }
    return summaries[kind]


def _one_line(message: str, longest: int = 80) -> str:
    return truncated(" ".join(message.split()), longest)
