"""Decides whether a signal joins the latest incident. The first rule that answers decides, and the default is no."""

from typing import NamedTuple

from diagnosis.incidents.group import SignalGroup
from diagnosis.pods import has_status
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal
from diagnosis.tolerances import CASCADE, CLEAR_LEAD, CLOCK_TOLERANCE, LONGEST_TIMEOUT, REGROUPING


class Arrival(NamedTuple):
    """A signal that has yet to be placed, and the incident that it may join."""

    signal: Signal
    group: SignalGroup  # the latest incident
    following: list[Signal]  # the next few signals

    @property
    def pause(self) -> float:
        """The seconds since the incident's last signal."""
        return self.signal.at - self.group.last

    @property
    def incident_is_open(self) -> bool:
        """Whether one of the incident's replicas has yet to start again."""
        return self.signal.at < self.group.resumed

    @property
    def ran_at_the_time(self) -> bool:
        """Whether the signal's attempt began before the replica that caused the incident started again."""
        return self.signal.since <= (self.group.cause_resumed or self.group.began + CLOCK_TOLERANCE)

    @property
    def has_no_fault_of_its_own(self) -> bool:
        return self.signal.is_symptom or self.signal.role == "unexplained"


MEMBERSHIP = RuleSet[[Arrival], bool]("Does a signal belong to the latest incident?")


@MEMBERSHIP.rule("joins-known-cause")
def known_cause(arrival: Arrival) -> bool | None:
    """A signal that is known to result from an earlier one joins that signal's incident."""
    return True if arrival.signal.follows else None


@MEMBERSHIP.rule("joins-if-time-ran-out")
def time_ran_out(arrival: Arrival) -> bool | None:
    """When the cluster stops the whole job, that is a new incident. A deadline or a scheduling timeout joins the latest
    one if the replica that caused it is still down.
    """
    signal = arrival.signal
    if signal.pod or signal.basis != "cluster":
        return None
    return signal.category in ("deadline", "unschedulable") and arrival.group.cause_is_down(signal.at)


@MEMBERSHIP.rule("joins-as-report")
def report(arrival: Arrival) -> bool | None:
    """A report or an error document that names no pod joins the latest incident, if that is still going on or its last
    failure was within a minute.
    """
    if arrival.signal.pod:
        return None
    return arrival.incident_is_open or arrival.pause <= CASCADE


@MEMBERSHIP.rule("joins-as-deletion")
def deletion(arrival: Arrival) -> bool | None:
    """A pod's deletion during an incident, or just after its last failure, is the controller's
    response and joins it.
    """
    if arrival.signal.role != "deleted":
        return None
    is_prompt = arrival.pause <= CLOCK_TOLERANCE and not arrival.group.is_repeat(arrival.signal)
    return arrival.incident_is_open or is_prompt


@MEMBERSHIP.rule("joins-as-stop-in-bare-log")
def stop_in_bare_log(arrival: Arrival) -> bool | None:
    """If only a pod's log is available, a SIGTERM in it joins the latest incident, since a log cannot show the deletion
    that sent it.
    """
    signal = arrival.signal
    return True if signal.role == "stopped" and signal.pod and not has_status(signal.pod) else None


@MEMBERSHIP.rule("joins-if-never-regrouped")
def repeat(arrival: Arrival) -> bool | None:
    """A replica that fails again after restarting opens a new incident, unless it failed only because its peers were
    not back yet.
    """
    return _never_regrouped(arrival.group, arrival.signal) if arrival.group.is_repeat(arrival.signal) else None


@MEMBERSHIP.rule("joins-as-prompt-symptom")
def prompt_symptom(arrival: Arrival) -> bool | None:
    """A symptom or an unexplained exit within a minute of the incident's last failure joins it, unless it comes from a
    later attempt.
    """
    if not arrival.has_no_fault_of_its_own or arrival.pause > CASCADE:
        return None
    return arrival.incident_is_open or arrival.ran_at_the_time


@MEMBERSHIP.rule("joins-as-late-symptom")
def late_symptom(arrival: Arrival) -> bool | None:
    """A later symptom or unexplained exit joins the incident if the pod may have been waiting since then. It opens a
    new one if a new failure follows within a minute.
    """
    if not arrival.has_no_fault_of_its_own:
        return None
    signal = arrival.signal
    waited_for_the_cause = signal.is_symptom and arrival.group.cause_is_down(signal.at)
    timed_out_late = arrival.ran_at_the_time and arrival.pause <= LONGEST_TIMEOUT
    return (waited_for_the_cause or timed_out_late) and not _starts_a_new_incident(arrival)


@MEMBERSHIP.rule("joins-as-second-cause")
def second_cause(arrival: Arrival) -> bool | None:
    """A cause in another replica within a minute of the incident's start joins it, as a rival for the first failure.
    Once the affected replicas have restarted, the limit is 10 seconds.
    """
    window = CASCADE if arrival.incident_is_open else CLOCK_TOLERANCE
    if arrival.signal.at - arrival.group.began > window:
        return None
    return arrival.incident_is_open or arrival.ran_at_the_time


@MEMBERSHIP.rule("joins-as-cause-seen-last")
def cause_seen_last(arrival: Arrival) -> bool | None:
    """If an incident has only symptoms so far, a later cause joins it, provided that its pod was running when the
    incident began.
    """
    group = arrival.group
    if group.cause_resumed is not None or arrival.signal.since > group.began:
        return None
    return arrival.pause <= (REGROUPING if arrival.incident_is_open else CASCADE)


def _never_regrouped(group: SignalGroup, signal: Signal) -> bool:
    """Whether a restarted replica failed again only because the job had not yet recovered."""
    if not signal.is_symptom:
        return signal.role == "unexplained" and group.cause_is_down(signal.at)
    pause = signal.at - group.last
    restarted_into_failing_peers = signal.since + CLEAR_LEAD < group.last and pause <= CLOCK_TOLERANCE
    has_a_cause = group.cause_resumed is not None
    failed_to_meet = signal.category == "rendezvous_timeout" and pause <= REGROUPING and has_a_cause
    return group.cause_is_down(signal.at) or restarted_into_failing_peers or failed_to_meet


def _starts_a_new_incident(arrival: Arrival) -> bool:
    """Whether a new failure follows closely, which makes this symptom the first sign of that one."""
    group = arrival.group
    for later in arrival.following:
        if later.at - arrival.signal.at > CASCADE or later.role == "torn_down":
            continue
        if later.role == "cause" or (group.is_repeat(later) and not _never_regrouped(group, later)):
            return True
    return False
