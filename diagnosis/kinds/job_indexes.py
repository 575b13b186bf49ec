"""A Job's backoffLimitPerIndex and maxFailedIndexes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from diagnosis.digits import whole
from diagnosis.facts import PodFact
from diagnosis.kinds.tally import Counter, Spend, Tally
from diagnosis.pods import created_at

_FAILURES = "batch.kubernetes.io/job-index-failure-count"


class Limits(NamedTuple):
    per_index: int
    failed_indexes: int | None


def counters(
    pods: Sequence[PodFact], indexes: Mapping[str, str], spends: list[Spend], limits: Limits, tally: Tally
) -> list[Counter]:
    """Returns a counter for the worst index, and one for maxFailedIndexes if that is set.

    The last pod of each failed index is added to `tally.abandoned`.

    The controller keeps an index's count only on that index's pod. A suspension deletes the pod, and the count with it.
    """
    limit, failures = limits.per_index, {spend.pod_uid: spend for spend in spends}
    by_index: dict[str, list[Spend]] = defaultdict(list)
    counts: dict[str, int] = defaultdict(int)
    for pod in pods:
        index, annotated = indexes[pod.uid], whole(pod.annotations.get(_FAILURES, ""))
        if annotated is not None:
            counts[index] = annotated
            if (forgotten := sum(spend.amount for spend in by_index[index]) - annotated) > 0:
                by_index[index].append(Spend(created_at(pod), -forgotten))
        if pod.uid in failures:
            by_index[index].append(failures[pod.uid])
            counts[index] += 1
            if counts[index] > limit:
                tally.abandoned.add(pod.uid)
    worst = max(counts, key=lambda index: counts[index], default="0")
    found = [
        Counter(
            name=f"failed pods of index {worst}", field="backoffLimitPerIndex", limit=limit, fails_at=limit + 1,
            spends=by_index[worst], at_least=counts[worst],
            rule=f"Each index counts its own failed pods and is given up at {limit + 1}; this is the worst one.",
        )
    ]  # fmt: skip
    if (most := limits.failed_indexes) is not None:
        given_up = {indexes[spend.pod_uid]: spend for spend in spends if spend.pod_uid in tally.abandoned}
        found.append(
            Counter(
                name="failed indexes", field="maxFailedIndexes", limit=most, fails_at=most + 1,
                spends=sorted(given_up.values()), rule=f"The Job stops early once {most + 1} indexes are given up.",
            )
        )  # fmt: skip
    return found
