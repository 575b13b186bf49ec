"""How each container run ended: its own account, weighed against its exit status and its pod's deletion."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from diagnosis import pods as about
from diagnosis.clocks import CLEAR_LEAD
from diagnosis.facts import PodFact
from diagnosis.failures import exit_codes
from diagnosis.failures.accounts import Witness, witnesses
from diagnosis.failures.failure import BEFORE_START, Failure, Life, step
from diagnosis.story import Story

# A process that outlives its error by this long may have handled it.
_LINGERING = 120.0


def failures(story: Story, pod: PodFact, removal: Failure | None) -> Iterator[Failure]:
    """With a `removal`, the run that it cut short speaks only of what went wrong before."""
    for witness in witnesses(story, pod):
        yield from witness.restarts()
        life, told = witness.life, witness.last_word()
        if removal and not removal.dormant and _was_cut_short(witness, removal):
            if removal.life.container == life.container:
                removal.life, removal.since, removal.exit_code = life, witness.since, witness.run.exit_code
            found = _before_removal(told, removal)
        else:
            found = list(_ending(witness, told))
        for failure in found:
            failure.resumed = story.resumed_at(pod, life.container, life.restart)
            yield failure
    if removal is None and not about.main_runs(pod) and pod.deleted_alive and pod.uid in story.tally.counted_pods:
        yield _deletion(story, pod, Life(about.main_container(pod), 0, BEFORE_START), about.created_at(pod))


def _was_cut_short(witness: Witness, removal: Failure) -> bool:
    finished = witness.story.finished_at(witness.pod, witness.run)
    return removal.life.restart == witness.life.restart or (witness.has_status and (finished or inf) >= removal.at)


def _before_removal(told: Failure | None, removal: Failure) -> list[Failure]:
    if told is None or told.role == "stopped" or removal.estimated or told.at >= removal.at - CLEAR_LEAD:
        return []
    return [replace(told, dormant=_lingered(told, removal.at))]


def _lingered(told: Failure, until: float) -> bool:
    return not told.declared and told.at < until - _LINGERING


def _ending(witness: Witness, told: Failure | None) -> Iterator[Failure]:
    pod, run = witness.pod, witness.run
    deleted = about.deleted_at(pod)
    if deleted is not None and witness.has_status and not _ended_before(witness, deleted):
        yield from _deleted(witness, told, deleted)
    elif (run.exit_code or run.reason == "OOMKilled") and not _sidecar_outlived_trainer(witness):
        failure = _failed(witness, told)
        if about.is_sidecar(pod, run.container):  # the trainer may never notice
            trains = any(each.seen < failure.seen for each in about.main_runs(pod))
            failure.doubtful, failure.dormant = True, trains and pod.restart_policy == "Never"  # or it costs a retry
        yield failure
    elif told and (told.declared or told.role == "stopped" or not about.has_status(pod)):
        told.exit_code, told.seen = run.exit_code, run.finished_seen or inf
        told.dormant = told.role == "stopped" and about.has_status(pod)  # exiting 0 on SIGTERM is no failure by itself
        yield told
    elif told and run.exit_code is None:  # it printed an error and has not exited, as when its clean-up hangs
        yield replace(told, dormant=True)


def _ended_before(witness: Witness, deleted: float) -> bool:
    finished = witness.story.finished_at(witness.pod, witness.run)
    reported_first = (witness.run.finished_seen or inf) < (witness.pod.deleting_seen or deleted)
    stamped = min(deleted, witness.pod.deleting or inf)  # as the exit is: the news may have been slow to reach us
    return finished is not None and (reported_first or finished < stamped - CLEAR_LEAD)


def _sidecar_outlived_trainer(witness: Witness) -> bool:
    """The kubelet stops sidecars when the trainer has ended."""
    trainer = about.main_runs(witness.pod)
    outlived = bool(trainer) and (witness.run.finished or inf) >= (trainer[-1].finished or inf)
    return outlived and about.is_sidecar(witness.pod, witness.run.container)


def _failed(witness: Witness, told: Failure | None) -> Failure:
    exit = exit_codes.failure(witness.story, witness.pod, witness.run, witness.life, witness.log)
    exit.since = witness.since
    by_signal = exit.role in ("cause", "stopped") and not exit.doubtful
    if told is None or (by_signal and told.role == "cause" and _lingered(told, exit.at)):
        return exit
    # Kubernetes knows who killed it, which the log cannot.
    if exit.category in ("host_oom", "hang") and not _was_a_victim_already(told, exit):
        agrees = told.role != "cause" or told.doubtful or told.category in ("killed", "host_oom")
        exit.steps += told.steps
        exit.line, exit.doubtful = (
            told.line,
            exit.doubtful or not (agrees or witness.run.exit_code == exit_codes.KILLED),
        )
        exit.at = min(exit.at, told.at) if told.role == "cause" else exit.at
        return exit
    if told.role == "bystander" and by_signal and exit.category not in ("killed", "terminated"):
        return exit
    told.steps += exit.steps
    confirmed = exit.category == told.category and not exit.doubtful
    told.doubtful = (told.doubtful and not confirmed) or (told.role == "cause" and _lingered(told, exit.at))
    told.seen, told.exit_code = exit.seen, exit.exit_code
    return told


def _was_a_victim_already(told: Failure, exit: Failure) -> bool:
    """An OOM flag with another exit code than SIGKILL's tells of a process that was killed earlier."""
    killed_then = exit.category == "hang" or exit.exit_code == exit_codes.KILLED
    return killed_then and told.category == "collective_timeout" and told.at < exit.at - CLEAR_LEAD


def _deleted(witness: Witness, told: Failure | None, deleted: float) -> Iterator[Failure]:
    """A cause may be deleted like any victim, and print its error only then."""
    story, pod, run = witness.story, witness.pod, witness.run
    if run.reason == "OOMKilled" or run.exit_code == exit_codes.SEGFAULT:
        told = _failed(witness, None)
    if told and told.role != "stopped":
        told.exit_code = run.exit_code
        if told.at < deleted:
            # An error that nobody declared fatal is not made so by a deletion that came for another reason.
            job_failed = story.ending is not None and story.ending.state == "failed"
            unprovoked = story.kind.stopped_on_purpose(deleted) and not job_failed
            dormant = _lingered(told, deleted) or (unprovoked and not told.declared)
            yield replace(told, seen=pod.deleting_seen or deleted, dormant=dormant)
        elif told.role == "victim" or (told.role == "cause" and told.category != "killed"):
            yield replace(told, dormant=True, doubtful=True)
    if run.container == about.main_container(pod):
        yield replace(_deletion(story, pod, witness.life, witness.since), exit_code=run.exit_code)


def _deletion(story: Story, pod: PodFact, life: Life, since: float) -> Failure:
    at = about.deleted_at(pod) or 0.0
    on_purpose = story.kind.stopped_on_purpose(at) and pod.uid not in story.tally.counted_pods
    ordered = on_purpose or pod.uid in story.tally.torn_down
    return Failure(
        role="torn_down" if ordered else "deleted",
        category="terminated",
        message="The pod was deleted, and Kubernetes does not record by whom",
        at=at, pod=pod, life=life, since=since, seen=pod.deleting_seen or at, basis="cluster",
        dormant=not ordered and story.kind.removes_idle_pods,
        steps=[step("condition", f"{pod.name} was deleted, with no sign of an eviction.", at, pod, life)],
    )  # fmt: skip
