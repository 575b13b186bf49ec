"""A Flyte, Metaflow or Argo step that runs as a bare pod."""

from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds import restarts
from diagnosis.kinds.base import Ending, Kind, Row
from diagnosis.kinds.tally import Counter, Spend, Tally
from diagnosis.pods import deleted_at, disruption, ended_at


class BarePod(Kind):
    rows = (
        Row(
            "a bare Flyte, Metaflow or Argo pod",
            "none",
            "its one failure; each retry is a new job of the same run",
            "at 1",
            "source only",
        ),
    )

    def __init__(self, pod: PodFact) -> None:
        root = ControllerFact(uid=pod.uid, name=pod.name, seen=pod.seen, kind="Pod", created=pod.created)
        super().__init__(root, [], [pod])
        self.pod = pod

    def replicas(self) -> dict[str, str]:
        return {self.pod.uid: "main"}

    def outcome(self) -> Ending | None:
        pod = self.pod
        deleted, ended = deleted_at(pod), ended_at(pod)
        if deleted is not None and not disruption(pod):
            return Ending("deleted", deleted)
        if ended is not None:
            failed = pod.phase == "Failed" or deleted is not None
            return Ending("failed" if failed else "succeeded", ended, pod.reason, pod.message)
        if pod.gone_seen is not None:
            return Ending("failed" if disruption(pod) else "deleted", pod.gone_seen)
        return None

    def count(self) -> Tally:
        if self.pod.restart_policy in ("OnFailure", "Always"):
            rule = "The kubelet restarts a bare pod's containers without end."
            counter = Counter(
                name="container restarts", field="restartPolicy", limit=None, fails_at=None, unlimited=True,
                spends=[], rule=rule,
            )  # fmt: skip
            return Tally(counters=[counter], free_restarts=restarts.each(self.pods, self.ending))
        failed = self.ending and self.ending.state == "failed"
        counter = Counter(
            name="failed pods", field="restartPolicy", limit=0, fails_at=1,
            spends=[Spend(self.ending.at, 1, self.pod.uid)] if self.ending and failed else [],
            rule="Nothing restarts a bare pod: each retry of its workflow is a new job in the same run.",
        )  # fmt: skip
        return Tally(counters=[counter], abandoned={self.pod.uid})
