"""How each container run ended, by its exit status, its log and its error documents."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf

from diagnosis import pods as about
from diagnosis.facts import ContainerRun, DocumentFact, LogFact, PodFact
from diagnosis.failures import exit_codes
from diagnosis.failures.failure import Failure, Life, step
from diagnosis.logs.reader import summarize
from diagnosis.logs.summary import Clue, Round
from diagnosis.story import Story
from diagnosis.times import moment
from diagnosis.verdict import Step

_STRENGTH = {"cause": 0, "victim": 1, "stopped": 2, "bystander": 3}


@dataclass
class _Run:
    story: Story
    pod: PodFact
    run: ContainerRun  # a blank one, if only a log or a document tells of it
    log: LogFact | None
    documents: list[DocumentFact]
    has_status: bool


def failures(story: Story, pod: PodFact, removal: Failure | None) -> Iterator[Failure]:
    """With a `removal`, the run that it cut short speaks only of what went wrong before."""
    for run in _runs(story, pod):
        rounds = list(run.log.summary.rounds) if run.log else []
        since = story.started_at(pod, run.run) if run.has_status else 0.0
        number = 0
        # A log's last round is the run's end, unless the launcher went on after it.
        while rounds and (rounds[0].restarted or len(rounds) > 1):
            failure = _from_log(run, rounds.pop(0), Life(run.run.container, run.run.restart, number), since)
            failure.restarted, failure.resumed, failure.dormant = True, failure.at, not failure.declared
            since, number = failure.at, number + 1
            yield failure
        life = Life(run.run.container, run.run.restart, number)
        told = _told(run, rounds[0] if rounds else None, life, since)
        cut_short = (
            removal if removal and (removal.life.restart == life.restart or _outlived(run, removal.at)) else None
        )
        if cut_short and cut_short.life.container == life.container:
            cut_short.life, cut_short.since = life, since
        for failure in _ending(run, told, life, since, cut_short):
            failure.resumed = story.resumed_at(pod, life.container, life.restart)
            yield failure


def _runs(story: Story, pod: PodFact) -> Iterator[_Run]:
    logs, documents, main = story.logs(pod), story.documents(pod), about.main_container(pod)
    runs = {(run.container, run.restart): run for run in pod.runs}
    keys = sorted(runs.keys() | logs.keys()) or [(main, 0)] * bool(documents)
    trainers = [key for key in keys if key[0] == main or not main]
    written: dict[tuple[str, int], list[DocumentFact]] = {}
    for document in documents:
        begun = [key for key in trainers if key not in runs or (runs[key].started or 0) <= (document.at or inf)]
        written.setdefault((begun or trainers or keys)[-1], []).append(document)
    for key in keys:
        run = runs.get(key) or ContainerRun(*key, seen=pod.seen)
        yield _Run(story, pod, run, logs.get(key), written.get(key, []), key in runs)


def _outlived(run: _Run, at: float) -> bool:
    return run.has_status and (run.story.finished_at(run.pod, run.run) or inf) >= at


def _from_clue(run: _Run, clue: Clue, life: Life, since: float, evidence: Step) -> Failure:
    stamp = clue.at or run.run.finished
    at = run.story.true_time(run.pod, stamp) if stamp else since
    evidence.at = moment(at or None)
    return Failure(
        role=clue.role, category=clue.category, message=clue.message, at=at, steps=[evidence], pod=run.pod, life=life,
        since=since, peer=clue.peer, doubtful=clue.doubtful, basis="log", line=evidence.line,
    )  # fmt: skip


def _from_log(run: _Run, round: Round, life: Life, since: float) -> Failure:
    evidence = step("log", f"{run.pod.name} logged: {round.clue.message}", None, run.pod, life, round.clue.line)
    failure = _from_clue(run, round.clue, life, since, evidence)
    failure.declared = round.declared
    return failure


def _from_document(run: _Run, document: DocumentFact, life: Life, since: float) -> Failure:
    rounds = document.summary.rounds
    clue = rounds[-1].clue if rounds else unrecognised(document)
    evidence = step("document", f"{run.pod.name} wrote {document.name}: {clue.message}", None, run.pod)
    evidence.document = document.name
    failure = _from_clue(
        run, Clue(clue.role, clue.category, clue.message, 0, document.at, clue.doubtful), life, since, evidence
    )
    failure.declared = True
    return failure


def unrecognised(document: DocumentFact) -> Clue:
    last_line = next((line.strip() for line in reversed(document.message.splitlines()) if line.strip()), document.code)
    return Clue(
        "cause", "user_error" if document.origin.lower() == "user" else "unknown", last_line[:400], 0, None, True
    )


def _told(run: _Run, round: Round | None, life: Life, since: float) -> Failure | None:
    """The strongest of what the log, the error documents and the termination message say."""
    accounts = [_from_log(run, round, life, since)] if round else []
    accounts += [_from_document(run, document, life, since) for document in run.documents if not document.problem]
    if not accounts and run.run.message and (rounds := summarize(run.run.message).rounds):
        text = f"{run.pod.name}'s termination message says: {rounds[-1].clue.message}"
        accounts.append(_from_clue(run, rounds[-1].clue, life, since, step("exit", text, None, run.pod, life)))
    if not accounts:
        return None
    best = min(accounts, key=lambda told: (told.doubtful and told.role == "cause", _STRENGTH[told.role]))
    best.steps += [told.steps[0] for told in accounts if told is not best and told.category == best.category]
    best.declared = any(told.declared for told in accounts)
    return best


def _ending(run: _Run, told: Failure | None, life: Life, since: float, removal: Failure | None) -> Iterator[Failure]:
    pod, status = run.pod, run.run
    deleted = about.deleted_at(pod)
    if removal and not removal.dormant:
        removal.exit_code = status.exit_code if life == removal.life else removal.exit_code
        if told and not removal.estimated and told.role != "stopped" and told.at < removal.at - 2:
            yield told
    elif deleted is not None and run.has_status and not _ended_before(run, deleted):
        yield from _deleted(run, told, life, since, deleted)
    elif (status.exit_code or status.reason == "OOMKilled") and not _sidecar_outlived_trainer(run):
        yield _failed(run, told, life, since)
    elif told and (told.declared or told.role == "stopped" or not about.has_status(pod)):
        told.exit_code, told.seen = status.exit_code, status.finished_seen or inf
        told.dormant = told.role == "stopped" and about.has_status(pod)  # exiting 0 on SIGTERM is no failure by itself
        yield told
    elif told and status.exit_code is None:  # it printed an error and has not exited, as when its clean-up hangs
        yield replace(told, dormant=True)


def _ended_before(run: _Run, deleted: float) -> bool:
    finished, seen, asked = run.story.finished_at(run.pod, run.run), run.run.finished_seen, run.pod.deleting_seen
    return finished is not None and (finished < deleted - 2 or (seen or inf) < (asked or deleted))


def _sidecar_outlived_trainer(run: _Run) -> bool:
    """The kubelet stops sidecars when the trainer has ended."""
    is_sidecar = any(c.name == run.run.container and c.role == "sidecar" for c in run.pod.containers)
    trainer = about.main_runs(run.pod)
    return is_sidecar and bool(trainer) and (run.run.finished or inf) >= (trainer[-1].finished or inf) > 0


def _failed(run: _Run, told: Failure | None, life: Life, since: float) -> Failure:
    failure = exit_codes.failure(run.story, run.pod, run.run, life, run.log)
    failure.since = since
    if told is None:
        return failure
    if failure.category in ("host_oom", "hang"):  # Kubernetes knows who killed it, which the log cannot
        agrees = told.role != "cause" or told.doubtful or told.category in ("killed", "host_oom")
        failure.steps += told.steps
        failure.line, failure.doubtful = told.line, failure.doubtful or not (agrees or run.run.exit_code == 137)
        failure.at = min(failure.at, told.at) if told.role == "cause" else failure.at
        return failure
    if told.role == "bystander" and failure.role == "cause" and not failure.doubtful and failure.category != "killed":
        return failure
    told.steps += failure.steps
    told.doubtful = told.doubtful and (failure.doubtful or failure.category != told.category)
    told.seen, told.exit_code = failure.seen, failure.exit_code
    return told


def _deleted(run: _Run, told: Failure | None, life: Life, since: float, deleted: float) -> Iterator[Failure]:
    """A cause may be deleted like any victim, and print its error only then."""
    story, pod = run.story, run.pod
    seen = pod.deleting_seen or deleted
    if run.run.reason == "OOMKilled" or run.run.exit_code == 139:
        told = _failed(run, None, life, since)
    if told and told.role != "stopped":
        told.exit_code = run.run.exit_code
        if told.at < deleted:
            # An error that was never declared fatal is not made so by a deletion long afterwards.
            yield replace(
                told, seen=seen, dormant=not told.declared and (told.at < deleted - 60 or _idle(story, deleted))
            )
        elif told.role == "victim" or (told.role == "cause" and told.category != "killed"):
            yield replace(told, dormant=True, doubtful=True)
    if life.container == about.main_container(pod):
        yield deletion(story, pod, life, since, run.run.exit_code)


def _idle(story: Story, at: float) -> bool:
    return story.kind.stopped_on_purpose(at) and not (story.ending and story.ending.state == "failed")


def deletion(story: Story, pod: PodFact, life: Life, since: float, exit_code: int | None) -> Failure:
    at = about.deleted_at(pod) or 0.0
    ordered = pod.uid in story.tally.torn_down or story.kind.stopped_on_purpose(at)
    return Failure(
        role="torn_down" if ordered else "deleted",
        category="terminated",
        message="The pod was deleted while it ran, and Kubernetes does not record by whom",
        at=at, pod=pod, life=life, since=since, seen=pod.deleting_seen or at, exit_code=exit_code, basis="cluster",
        dormant=not ordered and story.kind.removes_idle_pods,
        steps=[step("condition", f"{pod.name} was deleted while it ran, with no sign of an eviction.", at, pod, life)],
    )  # fmt: skip
