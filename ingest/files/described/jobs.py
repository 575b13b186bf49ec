"""`kubectl describe job`. It shows no conditions and no pod failure policy, and older versions no backoff limit."""

import re
from collections.abc import Sequence

from diagnosis.kinds.job import NO_LIMIT
from ingest.files.described import pods
from ingest.files.described.lines import Object, after, metadata, number, stamp, until, value

# The reasons for which a Job fails. Its event and its condition use the same ones.
FAILURES = ("BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "FailedIndexes", "MaxFailedIndexesExceeded")
# A made-up API version. Retries are not counted for an unknown version, which is better than guessing the limit.
_WITHOUT_LIMIT = "batch/when its backoffLimit is not shown"
_NUMBERS = {
    "Parallelism": "parallelism",
    "Completions": "completions",
    "Backoff Limit": "backoffLimit",
    "Backoff Limit Per Index": "backoffLimitPerIndex",
    "Max Failed Indexes": "maxFailedIndexes",
    "Active Deadline Seconds": "activeDeadlineSeconds",
}
_COUNT = re.compile(r"(\d{1,9}) (Active|Running|Ready|Succeeded|Failed)")


def job(lines: Sequence[str]) -> Object:
    head = until(lines, "Pod Template", "Events")
    spec: Object = {name: n for key, name in _NUMBERS.items() if (n := number(value(head, key))) is not None}
    spec["completionMode"] = value(head, "Completion Mode") or "NonIndexed"
    spec["suspend"] = value(head, "Suspend") == "true"
    spec["template"] = {"spec": {}}
    for group, name, own in pods.containers(after(lines, "Pod Template")):
        spec["template"]["spec"].setdefault(group, []).append(pods.container(name, own))
    counts = _COUNT.findall(value(head, "Pods Statuses").replace("Running", "Active"))
    status: Object = {word.lower(): int(count) for count, word in counts}
    started, completed = stamp(value(head, "Start Time")), stamp(value(head, "Completed At"))
    status |= {"startTime": started, "completionTime": completed}
    if completed:
        status["conditions"] = [{"type": "Complete", "status": "True", "lastTransitionTime": completed}]
    uid = value(head, "Selector").partition("controller-uid=")[2].partition(",")[0]
    return {
        "apiVersion": "batch/v1" if _shows_its_limit(spec) else _WITHOUT_LIMIT,
        "kind": "Job",
        "metadata": metadata(head) | {"uid": uid, "creationTimestamp": started},
        "spec": spec,
        "status": status,
    }


def _shows_its_limit(spec: Object) -> bool:
    """A limit for each index lifts the Job's own, and only newer versions show it."""
    return "backoffLimitPerIndex" in spec or spec.get("backoffLimit", NO_LIMIT) != NO_LIMIT
