"""Sorts a job's signals into incidents, by their roles, pods, times and attempts. It never looks at their text."""

from bisect import bisect_left
from math import inf

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.detectors.whole_job import from_ending
from diagnosis.incidents.group import SignalGroup
from diagnosis.incidents.membership import MEMBERSHIP, Arrival
from diagnosis.pods import deleted_and_exited_at_once
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal
from diagnosis.tolerances import CASCADE, CLOCK_TOLERANCE, LONGEST_TIMEOUT, OUT_OF_STEP

_LOOK_AHEAD = 50  # a rule sees only this many later signals, which keeps grouping linear

TOO_LATE = RuleSet[[Signal, JobContext, SignalGroup | None], bool]("Does a signal come too late to open an incident?")
UNSEEN_FAILURE = RuleSet[[JobContext, SignalGroup | None], bool]("Did a job fail of something that no signal shows?")
EXPLAINS = RuleSet[[Signal, SignalGroup], bool]("Does a non-fatal error explain an incident?")


def group(context: JobContext, signals: list[Signal]) -> list[SignalGroup]:
    """Returns one group for each incident. `signals` must be in order of time."""
    groups: list[SignalGroup] = []
    fatal = [signal for signal in signals if not signal.non_fatal]
    for index, signal in enumerate(fatal):
        latest = groups[-1] if groups else None
        if latest:
            latest.extend_over_compacted(signal.at)
        if signal.role == "torn_down" or TOO_LATE.first(signal, context, latest):
            _add_as_teardown(latest, signal)
        elif latest and MEMBERSHIP.first(Arrival(signal, latest, fatal[index + 1 : index + _LOOK_AHEAD])):
            latest.add(signal)
        else:
            groups.append(SignalGroup(context, signal))
    if context.ending and context.has_failed and UNSEEN_FAILURE.first(context, groups[-1] if groups else None):
        groups.append(SignalGroup(context, from_ending(context.ending)))
    for signal in signals:
        if signal.non_fatal:
            _add_as_explanation(groups, signal)
    return groups


def _add_as_teardown(latest: SignalGroup | None, signal: Signal) -> None:
    if latest and signal.at <= max(latest.resumed, latest.last) + CASCADE:
        latest.add(signal if signal.is_symptom else replace(signal, role="torn_down"))


def _add_as_explanation(groups: list[SignalGroup], signal: Signal) -> None:
    index = bisect_left(groups, signal.at - CASCADE, key=lambda group: group.last)
    for candidate in groups[index : index + 2]:
        began_in_time = candidate.began < (signal.resumed or inf) + CASCADE
        same_attempt = signal.since <= candidate.last and not candidate.is_repeat(signal)
        if began_in_time and same_attempt and EXPLAINS.any(signal, candidate):
            candidate.add(signal)
            return


@TOO_LATE.rule("stop-seen-with-deletion")
def stop_seen_with_deletion(signal: Signal, context: JobContext, latest: SignalGroup | None) -> bool | None:
    """If a pod's SIGTERM and its deletion are first seen together as the job fails, the SIGTERM is part of the teardown
    and opens no new incident.
    """
    if latest is None or context.failed_at is None or signal.role != "stopped":
        return None
    if signal.pod is None or not deleted_and_exited_at_once(signal.pod):
        return None
    return signal.at > context.failed_at - OUT_OF_STEP


@TOO_LATE.rule("after-the-job-failed")
def after_the_job_failed(signal: Signal, context: JobContext, latest: SignalGroup | None) -> bool | None:
    """Once the job has failed, later signals open no new incident. The exception is a pod's first failure that is
    reported a few seconds late.
    """
    if latest is None or context.failed_at is None:
        return None
    lag = signal.at - context.failed_at
    if lag <= (CASCADE if signal.estimated else 0):
        return False
    return lag > CLOCK_TOLERANCE or signal.role == "deleted" or latest.is_repeat(signal)


@TOO_LATE.rule("after-a-good-end")
def after_a_good_end(signal: Signal, context: JobContext, latest: SignalGroup | None) -> bool | None:
    """Once the job has succeeded or been deleted, later signals open no incident. The exception is an error that a
    Flyte task reports although it exits with code 0.
    """
    ending = context.ending
    if ending is None or ending.state == "failed" or signal.at <= ending.at:
        return None
    hidden_by_flyte = ending.state == "succeeded" and signal.declared and signal.exit_code in (0, None)
    return not hidden_by_flyte


@UNSEEN_FAILURE.rule("failed-without-signal")
def failed_without_signal(context: JobContext, latest: SignalGroup | None) -> bool | None:
    """If the job failed and no pod shows a failure, the controller's report becomes the incident."""
    return True if latest is None else None


@UNSEEN_FAILURE.rule("waited-for-other-indexes")
def waited_for_other_indexes(context: JobContext, latest: SignalGroup | None) -> bool | None:
    """A Job with a failed index ends only when its other indexes finish. That late end is not a new incident."""
    by_an_index = context.ending is not None and context.ending.reason == "FailedIndexes"
    return False if by_an_index and any(top.left <= 0 for top in context.tally.counters[:1]) else None


@UNSEEN_FAILURE.rule("failed-while-unwatched")
def failed_while_unwatched(context: JobContext, latest: SignalGroup | None) -> bool | None:
    """If some evidence was missed, and the last known incident ended long before the job failed, the job's failure is a
    separate incident.
    """
    missed_something = context.lacks_pods or any(gap.lost for gap in context.gaps)
    if latest is None or not latest.last or not missed_something:
        return None
    over = min(max(latest.resumed, latest.last) + CASCADE, latest.last + LONGEST_TIMEOUT)
    return over < (context.failed_at or 0)


@EXPLAINS.rule("explains-prompt-incident")
def explains_prompt_incident(signal: Signal, incident: SignalGroup) -> bool:
    """A non-fatal error joins an incident that begins within a minute of it."""
    return incident.began - signal.at <= CASCADE


@EXPLAINS.rule("explains-timeouts")
def explains_timeouts(signal: Signal, incident: SignalGroup) -> bool:
    """A non-fatal error joins an incident that begins up to 45 minutes later and has no other cause. The process may
    have printed its error and hung until its peers timed out.
    """
    may_hang = signal.role == "cause" and not signal.restarted
    return may_hang and incident.cause_resumed is None and incident.began - signal.at <= LONGEST_TIMEOUT
