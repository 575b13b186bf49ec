"""Restarts that a container asks for itself, with its own `restartPolicy` or `restartPolicyRules` (Kubernetes 1.34).

The kubelet makes them in a pod whose policy is Never. Most controllers count restarts only under OnFailure, so no
limit bounds these.
"""

from diagnosis.facts import PodFact
from diagnosis.kinds import restarts
from diagnosis.kinds.base import Kind
from diagnosis.kinds.tally import Counter, Spend, Tally
from diagnosis.pods import main_container, restarts_after, self_restarting

FIELD = "restartPolicyRules"
_ORDINARY_CRASH = 1  # the exit code of an uncaught exception


def add_to(tally: Tally, kind: Kind) -> None:
    """Adds the restarts that the controller did not count as free, and an unlimited counter if any crash restarts."""
    pods = [pod for pod in kind.pods if pod.restart_policy == "Never" and self_restarting(pod)]
    if not pods:
        return
    known = {_run(spend) for counter in tally.counters for spend in counter.spends}
    known |= {_run(spend) for spend in tally.free_restarts}
    containers = {(pod.uid, name) for pod in pods for name in self_restarting(pod)}
    for spend in restarts.each(pods, kind.ending):
        if (spend.pod_uid, spend.container) in containers and _run(spend) not in known:
            tally.free_restarts.append(spend)
    if any(_restarts_after_any_crash(pod) and not kind.limits_restarts(pod) for pod in pods):
        top = tally.counters[0]
        tally.counters.insert(len(tally.counters) if top.counted else 0, _endless(top.limit))


def _run(spend: Spend) -> tuple[str, str, int | None]:
    return spend.pod_uid, spend.container, spend.restart


def _restarts_after_any_crash(pod: PodFact) -> bool:
    return restarts_after(pod, main_container(pod), _ORDINARY_CRASH)


def _endless(limit: int | None) -> Counter:
    return Counter(
        name="restarts by the container's own policy",
        field=FIELD,
        limit=limit,
        fails_at=None,
        unlimited=True,
        spends=[],
        rule="The container's own restartPolicy or restartPolicyRules restart it without end, uncounted.",
    )
