"""Whether a signal belongs to the latest incident. The first rule that answers decides. With none, it does not."""

from typing import NamedTuple

from diagnosis.incidents.group import SignalGroup
from diagnosis.pods import has_status
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal
from diagnosis.tolerances import CASCADE, CLEAR_LEAD, CLOCK_TOLERANCE, LONGEST_TIMEOUT, REGROUPING


class Arrival(NamedTuple):
    signal: Signal
    group: SignalGroup  # of the latest incident
    following: list[Signal]  # the next few

    @property
    def pause(self) -> float:
        """Since the incident's last signal."""
        return self.signal.at - self.group.last

    @property
    def incident_is_open(self) -> bool:
        """Whether one of its replicas has yet to start again."""
        return self.signal.at < self.group.resumed

    @property
    def ran_at_the_time(self) -> bool:
        """Whether the signal's attempt began before the incident's cause was back."""
        return self.signal.since <= (self.group.cause_resumed or self.group.began + CLOCK_TOLERANCE)

    @property
    def has_no_fault_of_its_own(self) -> bool:
        return self.signal.is_symptom or self.signal.role == "unexplained"


MEMBERSHIP = RuleSet[[Arrival], bool]("Does a signal belong to the latest incident?")


@MEMBERSHIP.rule("joins-known-cause")
def known_cause(arrival: Arrival) -> bool | None:
    """A signal that is known to be the result of another belongs to that one's incident."""
    return True if arrival.signal.follows else None


@MEMBERSHIP.rule("joins-if-time-ran-out")
def time_ran_out(arrival: Arrival) -> bool | None:
    """What the cluster does to the whole job is a new incident, unless time ran out while a cause was still down."""
    signal = arrival.signal
    if signal.pod or signal.basis != "cluster":
        return None
    return signal.category in ("deadline", "unschedulable") and arrival.group.cause_is_down(signal.at)


@MEMBERSHIP.rule("joins-as-report")
def report(arrival: Arrival) -> bool | None:
    """A report or a document that names no pod tells of an incident that is open or has just ended."""
    if arrival.signal.pod:
        return None
    return arrival.incident_is_open or arrival.pause <= CASCADE


@MEMBERSHIP.rule("joins-as-deletion")
def deletion(arrival: Arrival) -> bool | None:
    """A deletion during an incident, or just after its last failure, is the controller's answer to it."""
    if arrival.signal.role != "deleted":
        return None
    is_prompt = arrival.pause <= CLOCK_TOLERANCE and not arrival.group.is_repeat(arrival.signal)
    return arrival.incident_is_open or is_prompt


@MEMBERSHIP.rule("joins-as-stop-in-bare-log")
def stop_in_bare_log(arrival: Arrival) -> bool | None:
    """A SIGTERM in a bare log belongs to the incident before it, since the log cannot show the deletion behind it."""
    signal = arrival.signal
    return True if signal.role == "stopped" and signal.pod and not has_status(signal.pod) else None


@MEMBERSHIP.rule("joins-if-never-regrouped")
def repeat(arrival: Arrival) -> bool | None:
    """A replica that fails again opens a new incident, unless it fails only because its peers are not back."""
    return _never_regrouped(arrival.group, arrival.signal) if arrival.group.is_repeat(arrival.signal) else None


@MEMBERSHIP.rule("joins-as-prompt-symptom")
def prompt_symptom(arrival: Arrival) -> bool | None:
    """A symptom or an unexplained exit within a minute of the last failure is part of the cascade."""
    if not arrival.has_no_fault_of_its_own or arrival.pause > CASCADE:
        return None
    return arrival.incident_is_open or arrival.ran_at_the_time


@MEMBERSHIP.rule("joins-as-late-symptom")
def late_symptom(arrival: Arrival) -> bool | None:
    """A victim may time out long after the fault, unless what follows shows that it was first to notice a new one."""
    if not arrival.has_no_fault_of_its_own:
        return None
    signal = arrival.signal
    waited_for_the_cause = signal.is_symptom and arrival.group.cause_is_down(signal.at)
    timed_out_late = arrival.ran_at_the_time and arrival.pause <= LONGEST_TIMEOUT
    return (waited_for_the_cause or timed_out_late) and not _starts_a_new_incident(arrival)


@MEMBERSHIP.rule("joins-as-second-cause")
def second_cause(arrival: Arrival) -> bool | None:
    """Causes in different replicas within a minute of an incident's beginning are rivals in that incident."""
    window = CASCADE if arrival.incident_is_open else CLOCK_TOLERANCE
    if arrival.signal.at - arrival.group.began > window:
        return None
    return arrival.incident_is_open or arrival.ran_at_the_time


@MEMBERSHIP.rule("joins-as-cause-seen-last")
def cause_seen_last(arrival: Arrival) -> bool | None:
    """An incident with only symptoms takes a later cause, if that pod was running when the incident began."""
    group = arrival.group
    if group.cause_resumed is not None or arrival.signal.since > group.began:
        return None
    return arrival.pause <= (REGROUPING if arrival.incident_is_open else CASCADE)


def _never_regrouped(group: SignalGroup, signal: Signal) -> bool:
    if not signal.is_symptom:
        return signal.role == "unexplained" and group.cause_is_down(signal.at)
    pause = signal.at - group.last
    restarted_into_failing_peers = signal.since + CLEAR_LEAD < group.last and pause <= CLOCK_TOLERANCE
    has_a_cause = group.cause_resumed is not None
    failed_to_meet = signal.category == "rendezvous_timeout" and pause <= REGROUPING and has_a_cause
    return group.cause_is_down(signal.at) or restarted_into_failing_peers or failed_to_meet


def _starts_a_new_incident(arrival: Arrival) -> bool:
    group = arrival.group
    for later in arrival.following:
        if later.at - arrival.signal.at > CASCADE or later.role == "torn_down":
            continue
        if later.role == "cause" or (group.is_repeat(later) and not _never_regrouped(group, later)):
            return True
    return False
