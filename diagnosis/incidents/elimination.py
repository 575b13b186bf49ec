"""With no cause in sight, looks for the odd one out. Failing that, names no pod and says what is missing."""

from collections import Counter, defaultdict
from dataclasses import replace

from diagnosis import pods as about
from diagnosis.categories import Category
from diagnosis.facts import LogFact, PodFact
from diagnosis.failures import starts
from diagnosis.failures.failure import Failure, Life, pointing_at, step
from diagnosis.incidents.blame import Origin
from diagnosis.incidents.grouping import Group
from diagnosis.story import Story
from diagnosis.times import duration
from diagnosis.verdict import Confidence, Step

# Time enough for a pod's exit or log to have reached us.
_EVIDENCE_DUE = 15.0
# Exits are stamped in whole seconds, so a smaller lead may be none.
_CLEAR_LEAD = 2.0
_NAMES_SHOWN = 3


class Search:
    def __init__(self, story: Story, group: Group) -> None:
        self.story, self.group = story, group
        self.symptoms = [failure for failure in group.failures if failure.is_symptom]
        self.victims = [failure for failure in self.symptoms if failure.role == "victim"]
        self.unexplained = [failure for failure in group.failures if failure.role == "unexplained"]
        self.lead = _commonest(self.victims or self.symptoms) or min(
            self.unexplained or group.failures, key=lambda f: f.at
        )
        self.at = min((failure.at for failure in self.symptoms), default=self.lead.at)
        self.own = {failure.pod.uid: failure for failure in reversed(group.failures) if failure.pod}
        self.complained = {failure.pod.uid for failure in self.victims if failure.pod}
        gang = (story.pod_of(replica, self.at) for replica in story.replicas)
        self.others = [pod for pod in gang if pod and pod.uid not in self.complained and self._takes_part(pod)]

    def origin(self) -> Origin:
        if not self.symptoms:
            return self._first_exit() or self._nobody()
        return self._never_started() or self._laggard() or self._named() or self._silent() or self._nobody()

    def _takes_part(self, pod: PodFact) -> bool:
        runs = about.main_runs(pod)
        done_long_ago = pod.phase == "Succeeded" and runs and (runs[-1].finished or 0) < self.lead.since
        replaced_in_a_later_attempt = about.created_at(pod) > self.at
        return not (self.story.kind.is_launcher(pod) or done_long_ago or (self.at and replaced_in_a_later_attempt))

    def _name(self, pod: PodFact, category: Category, message: str, confidence: Confidence, *steps: Step) -> Origin:
        own = self.own.get(pod.uid)
        failure = replace(
            self.lead, role="cause", category=category, message=message, pod=pod, life=self._life(pod), line=None,
            exit_code=own.exit_code if own else None, at=self.at,
        )  # fmt: skip
        evidence = [*self.lead.steps[:1], *steps]
        return Origin(failure=failure, pod=pod, confidence=confidence, steps=evidence, by_elimination=True)

    def _life(self, pod: PodFact) -> Life:
        if pod.uid in self.own:
            return self.own[pod.uid].life
        begun = [run for run in about.main_runs(pod) if self.story.started_at(pod, run) <= self.at]
        return (
            Life(begun[-1].container, begun[-1].restart) if begun else Life(*min(self.story.logs(pod), default=("", 0)))
        )

    def _log(self, pod: PodFact) -> LogFact | None:
        """Only one that reaches the time of the incident shows that the pod was silent."""
        log = self.story.logs(pod).get(self._life(pod)[:2])
        return log if log and not log.missing and (log.checked is None or log.checked >= self.at) else None

    def _never_started(self) -> Origin | None:
        """Judged at the time of the first symptom: the pod may well start once its peers have freed their nodes."""
        late = [pod for pod in self.others if about.has_status(pod) and not self._had_started(pod)]
        if not late:
            return None
        pod = late[0]
        if obstacle := starts.obstacle(self.story, pod):
            failure = starts.as_failure(self.story, pod, obstacle)
            sure = any(symptom.category == "rendezvous_timeout" for symptom in self.symptoms) and len(late) == 1
            steps = [*failure.steps, *self.lead.steps[:1]]
            origin = Origin(failure=failure, pod=pod, confidence="high" if sure else "medium", steps=steps)
        else:
            evidence = step("condition", f"{pod.name} had not started by then.", None, pod)
            origin = self._name(pod, "unknown", "Had not started when its peers gave up waiting", "medium", evidence)
        origin.tied_with, origin.same_error_pods = [other.name for other in late[1:]], len(late)
        return origin

    def _had_started(self, pod: PodFact) -> bool:
        runs = about.main_runs(pod)
        return bool(runs) and (runs[0].restart > 0 or self.story.started_at(pod, runs[0]) <= self.at)

    def _laggard(self) -> Origin | None:
        counts: dict[str, dict[str, tuple[int, PodFact, int]]] = defaultdict(dict)
        for pod in [*self.others, *(failure.pod for failure in self.victims if failure.pod)]:
            log = self._log(pod)
            for progress in log.summary.progress if log else ():
                known = counts[progress.group].get(pod.uid)
                if known is None or progress.enqueued < known[0]:
                    counts[progress.group][pod.uid] = (progress.enqueued, pod, progress.line)
        behind = []
        for ranks in counts.values():
            order = sorted(ranks.values(), key=lambda entry: entry[0])
            if len(order) > 1 and order[0][0] < order[1][0]:
                behind.append((*order[0], order[1][0]))
        if len({pod.uid for _, pod, _, _ in behind}) != 1:
            return None
        enqueued, pod, line, rest = behind[0]
        text = f"{pod.name} had entered {enqueued} collectives when every peer had entered at least {rest}."
        evidence = step("log", text, None, pod, self._life(pod), line)
        return self._name(
            pod, "hang", f"Never entered collective {enqueued + 1}, for which its peers waited", "medium", evidence
        )

    def _named(self) -> Origin | None:
        """A peer that is named may itself be a victim, so only one that never complained counts."""
        named = [(pod, victim) for victim in self.victims if (pod := self.story.resolve(victim.peer, victim.at))]
        suspects = {pod.uid: (pod, victim) for pod, victim in named if pod.uid not in self.complained}
        if len(suspects) != 1:
            return None
        ((pod, victim),) = suspects.values()
        quiet = [other for other in self.others if self._log(other)]
        if not self._log(pod) and quiet:
            return None  # it may be a victim whose complaint we lack
        text = f"{victim.pod.name if victim.pod else 'A peer'} names {pod.name} as the peer that it lost."
        evidence = pointing_at(victim, "log", text)
        return self._odd_one(pod, "medium" if self._log(pod) else "low", evidence)

    def _silent(self) -> Origin | None:
        if not self.victims:
            return None
        quiet = [pod for pod in self.others if self._log(pod)]
        unread = [pod for pod in self.others if not self._log(pod)]
        if len(quiet) == 1 and len(unread) < len(self.complained):
            text = f"{quiet[0].name} is the only pod whose training processes logged no such error."
            steps = [step("log", text, None, quiet[0], self._life(quiet[0])), *self._unread(unread)]
            return self._odd_one(quiet[0], "low" if unread else "medium", *steps)
        if not quiet and len(unread) == 1 and (why := self._odd_by_status(unread[0])):
            return self._odd_one(unread[0], "low", step("exit", why, None, unread[0]), *self._unread(unread))
        return None

    def _odd_by_status(self, pod: PodFact) -> str:
        """A pod whose log we lack is not thereby silent."""
        own = next((failure for failure in self.unexplained if failure.pod is pod), None)
        if own and own.seen < min(victim.seen for victim in self.victims):
            return f"{pod.name} exited before the pods that lost a peer."
        runs = about.main_runs(pod)
        if pod.deleting and runs and runs[-1].exit_code is None and self.story.now - self.at > _EVIDENCE_DUE:
            return f"{pod.name} alone has reported no exit, as on a node that is lost."
        return ""

    def _odd_one(self, pod: PodFact, confidence: Confidence, *steps: Step) -> Origin:
        log, runs = self._log(pod), about.main_runs(pod)
        if runs and runs[-1].exit_code == 0 and (self.story.finished_at(pod, runs[-1]) or 0) <= self.at + 1:
            return self._name(pod, "unknown", "Exited with code 0 while its peers still needed it", confidence, *steps)
        if log and self.lead.category != "peer_lost":
            return self._name(pod, "hang", "Went silent while its peers waited for it", confidence, *steps)
        how = "logged no error of its own" if log else "its own log was not obtained"
        return self._name(pod, "unknown", f"Its peers lost contact with it, and {how}", confidence, *steps)

    def _first_exit(self) -> Origin | None:
        exits = sorted((failure for failure in self.unexplained if failure.pod), key=lambda failure: failure.at)
        if not exits or exits[0].pod is None or (self.story.kind.is_launcher(exits[0].pod) and self.others):
            return None
        first = exits[0]
        second = next((failure for failure in exits if failure.pod is not first.pod), None)
        if second and second.at - first.at < _CLEAR_LEAD:
            return None
        steps = list(first.steps)
        if second:
            text = f"It exited {duration(second.at - first.at)} before any other pod, which is all that points to it."
            steps.append(step("exit", text, None, first.pod))
        confidence: Confidence = "medium" if len(self.story.replicas) == 1 else "low"
        return Origin(failure=first, pod=first.pod, confidence=confidence, steps=steps, by_elimination=True)

    def _nobody(self) -> Origin:
        failure, steps = self.lead, list(self.lead.steps[:1])
        failed = len({failure.pod.uid for failure in self.group.failures if failure.pod})
        if self.symptoms:
            steps.append(step("missing", "Every error that we have is a symptom: none shows a fault of its own."))
            steps += self._unread([pod for pod in self.others if not self._log(pod)])
        elif failure.pod is None:
            steps.append(step("missing", "The cause is not in the input: no failed pod is among the evidence."))
            failure = replace(failure, message=f"{failure.message.rstrip('.: ')}. The cause is not in the input")
        elif failure.role == "unexplained":
            steps += self._unread([f.pod for f in self.unexplained if f.pod and f.unread])
            if failed > 1:
                failure = replace(failure, message=f"{failed} pods failed, and nothing tells which was first or why")
        elif failed > 1:
            failure = replace(failure, message=f"{failed} pods were stopped together, and nothing says by whom")
        return Origin(failure=failure, pod=None, confidence="low", steps=steps, by_elimination=True)

    def _unread(self, pods: list[PodFact]) -> list[Step]:
        steps = []
        for pod in pods[:_NAMES_SHOWN]:
            log = self.story.logs(pod).get(self._life(pod)[:2])
            why = f": {log.missing}" if log and log.missing else "."
            steps.append(step("missing", f"The log of {pod.name} was not obtained{why}", None, pod, self._life(pod)))
        if len(pods) > _NAMES_SHOWN:
            steps.append(step("missing", f"Nor were those of {len(pods) - _NAMES_SHOWN} more pods."))
        return steps


def _commonest(symptoms: list[Failure]) -> Failure | None:
    """A timeout comes first: when those who timed out exit, the rest lose their connections."""
    if not symptoms:
        return None
    counts = Counter(symptom.category for symptom in symptoms)
    first = min(symptom.at for symptom in symptoms)
    return min(symptoms, key=lambda s: (s.category == "peer_lost" or s.at > first + 10, -counts[s.category], s.at))
