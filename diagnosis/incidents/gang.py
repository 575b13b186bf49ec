"""The pods that should have been training together when an incident began, and the evidence that we have for each."""

from collections import Counter

from diagnosis.context import JobContext
from diagnosis.facts import LogFact, PodFact
from diagnosis.pods import created_at, main_runs
from diagnosis.signals import PodAttempt, Signal, step
from diagnosis.tolerances import CLOCK_TOLERANCE, LONGEST_TIMEOUT
from diagnosis.verdict import Step

_NAMES_SHOWN = 3


class Gang:
    def __init__(self, context: JobContext, signals: list[Signal]) -> None:
        self.context = context
        self.symptoms = [signal for signal in signals if signal.is_symptom]
        self.unexplained = [signal for signal in signals if signal.role == "unexplained"]
        self.victims = _victims(self.symptoms)
        # The signal that best represents what happened to the pods.
        self.main_signal = _most_typical(self.victims or self.symptoms) or min(self.unexplained or signals, key=_time)
        self.at = min(map(_time, self.symptoms), default=self.main_signal.at)
        self.first_signals = {signal.pod.uid: signal for signal in reversed(signals) if signal.pod}
        self.victim_pods = {signal.pod.uid: signal.pod for signal in self.victims if signal.pod}
        pods = filter(None, (context.pod_of(replica, self.at) for replica in context.replicas))
        # The pods that logged no symptom, or whose log we lack.
        self.others = [pod for pod in pods if pod.uid not in self.victim_pods and self._takes_part(pod)]

    @property
    def pods(self) -> list[PodFact]:
        """All the gang's pods. A launcher is included only if it has a signal."""
        with_signals = (signal.pod for signal in self.first_signals.values() if signal.pod)
        return list({pod.uid: pod for pod in (*self.others, *self.victim_pods.values(), *with_signals)}.values())

    @property
    def no_worker_is_a_victim(self) -> bool:
        """If so, a worker's silence proves nothing: under a launcher, workers have no output of their own."""
        return all(map(self.context.logs_for_workers, self.victim_pods.values()))

    def _takes_part(self, pod: PodFact) -> bool:
        runs = main_runs(pod)
        needed_since = max(self.main_signal.since, self.at - LONGEST_TIMEOUT)
        done_long_ago = pod.phase == "Succeeded" and runs and (runs[-1].finished or 0) < needed_since
        of_a_later_attempt = self.at and created_at(pod) > self.at
        return not (self.context.kind.is_launcher(pod) or done_long_ago or of_a_later_attempt)

    def had_started(self, pod: PodFact) -> bool:
        runs = main_runs(pod)
        return bool(runs) and (runs[0].restart > 0 or self.context.started_at(pod, runs[0]) <= self.at)

    def was_up(self, pod: PodFact) -> bool:
        """Whether the pod's training container was running when the incident began."""
        context = self.context
        is_running = (
            context.started_at(pod, run) <= self.at < (context.finished_at(pod, run) or self.at + 1)
            for run in main_runs(pod)
        )
        return any(is_running) and not (pod.deleting and pod.deleting < self.at)

    def attempt(self, pod: PodFact) -> PodAttempt:
        """The attempt that the pod was on when the incident began."""
        if pod.uid in self.first_signals:
            return self.first_signals[pod.uid].attempt
        begun = [run for run in main_runs(pod) if self.context.started_at(pod, run) <= self.at]
        if begun:
            return PodAttempt(begun[-1].container, begun[-1].restart)
        return PodAttempt(*min(self.context.logs(pod), default=("", 0)))

    def log(self, pod: PodFact) -> LogFact | None:
        """The pod's log, if it was read up to the incident. An older copy cannot show that the pod was silent."""
        log = self._any_log(pod)
        if log is None or log.missing:
            return None
        return log if log.checked is None or log.checked >= self.at else None

    def missing_logs(self, pods: list[PodFact]) -> list[Step]:
        steps = []
        for pod in pods[:_NAMES_SHOWN]:
            log = self._any_log(pod)
            why = f": {log.missing}" if log and log.missing else "."
            steps.append(step("missing", f"The log of {pod.name} was not obtained{why}", None, pod, self.attempt(pod)))
        if len(pods) > _NAMES_SHOWN:
            steps.append(step("missing", f"Nor were those of {len(pods) - _NAMES_SHOWN} more pods."))
        return steps

    def _any_log(self, pod: PodFact) -> LogFact | None:
        return self.context.logs(pod).get(self.attempt(pod)[:2])


def _time(signal: Signal) -> float:
    return signal.at


def _victims(symptoms: list[Signal]) -> list[Signal]:
    """The launcher of a hung pod logs errors too, so launchers count as victims only if training never began."""
    victims = [signal for signal in symptoms if signal.role == "victim"]
    never_began = any(signal.category == "rendezvous_timeout" for signal in symptoms)
    return symptoms if never_began and not victims else victims


def _most_typical(symptoms: list[Signal]) -> Signal | None:
    """Prefers an early timeout to a lost connection: when the pods that timed out exit, the rest lose them."""
    if not symptoms:
        return None
    counts = Counter(symptom.category for symptom in symptoms)
    late = min(map(_time, symptoms)) + CLOCK_TOLERANCE
    return min(symptoms, key=lambda s: (s.category == "peer_lost" or s.at > late, -counts[s.category], s.at))
