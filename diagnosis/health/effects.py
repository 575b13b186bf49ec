"""Decides whether a node's fault fits a pod's failure, in kind and in time."""

import re
from typing import NamedTuple

from diagnosis.arguments import Argument, doubt, note
from diagnosis.categories import Category
from diagnosis.health.exposure import Exposure
from diagnosis.health.faults import NodeFault
from diagnosis.health.merging import are_different_gpus
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal, step
from diagnosis.times import duration
from diagnosis.tolerances import FAULT_TO_FAILURE, FAULT_TO_REPAIR, LONGEST_TIMEOUT, POSTING_DELAY

_REMOVALS: tuple[Category, ...] = ("drain", "autoscaler", "node_lost", "terminated")
_VAGUE: tuple[Category, ...] = ("unknown", "hang", "killed")
_EXPLAINED: dict[Category, tuple[Category, ...]] = {
    "gpu_hardware": (*_VAGUE, "gpu_hardware", "node_software", "native_crash", "network"),
    "node_software": (*_VAGUE, "gpu_hardware", "node_software", "native_crash"),
    "node_lost": (*_VAGUE, "native_crash"),
    "network": ("unknown", "hang", "network"),
    "volume": ("unknown", "hang", "volume"),
}
# A driver's or a library's own error codes. Any Python error may mention a tensor on "cuda:0".
_DEVICE_ERROR = (
    r"(?:cuda|hip|nccl|rccl|nvml|cublas|cudnn|cufft|cusolver)[ _]?(?:runtime |driver |unknown |unhandled)?"
    r"(?:\w*error|failure|status)|\bnrt[_:]|xlaruntimeerror"
)
_NO_DEVICE = re.compile(
    r"no (?:\w+ )?gpus|invalid device (?:ordinal|id)|no cuda.capable device|no nvidia driver|unhealthy devices",
    re.IGNORECASE,
)
_WORDS: dict[Category, str] = {
    "gpu_hardware": _DEVICE_ERROR,
    "node_software": _DEVICE_ERROR,
    "network": r"nccl|\bibv_|libfabric",
    "volume": r"read-only file system|input/output error",
}


class FaultEffect(NamedTuple):
    """A fault, and a signal that may be its result."""

    exposure: Exposure
    signal: Signal

    @property
    def fault(self) -> NodeFault:
        return self.exposure.fault

    @property
    def lead(self) -> float:
        """The seconds from the fault's report to the signal. For a repeated event, the nearer time is used."""
        times = (self.fault.start, self.fault.last_event or self.fault.start)
        return min((self.signal.at - at for at in times), key=abs)

    @property
    def reported_at(self) -> float:
        return self.signal.at - self.lead

    @property
    def timeout(self) -> float:
        """How long the process had waited before it timed out, or 0 if that is unknown."""
        seconds = self.signal.details.get("timeout_seconds")
        return seconds if isinstance(seconds, int | float) else 0

    @property
    def began(self) -> float:
        """When the trouble began. For a timeout of unknown length, this is the earliest likely time."""
        is_timeout = self.signal.category == "collective_timeout"
        return self.signal.at - (self.timeout or (FAULT_TO_FAILURE if is_timeout else 0))

    @property
    def is_removal(self) -> bool:
        return self.signal.category in _REMOVALS and self.signal.role != "torn_down"

    @property
    def is_last_sign_of_life(self) -> bool:
        """Whether the fault is sure, and the pod's log ends at about the same time."""
        context, pod, fault = self.exposure
        ends = [log.summary.last_at for log in context.logs(pod).values() if log.summary.last_at]
        return fault.sure and bool(ends) and abs(max(ends) - fault.start) <= POSTING_DELAY

    @property
    def had_not_cleared(self) -> bool:
        end = self.fault.cleared_at
        return end is None or end >= self.signal.at - POSTING_DELAY


ERROR_FITS = RuleSet[[FaultEffect], bool]("Can a node's fault cause an error of this kind?")
TIME_FITS = RuleSet[[FaultEffect], Argument]("Does the time of a node's fault fit?", Argument.credited)


@ERROR_FITS.rule("error-names-another-gpu")
def names_another_gpu(effect: FaultEffect) -> bool | None:
    """If the error names a different GPU than the fault does, the fault does not explain it."""
    return False if are_different_gpus(effect.fault.gpu, effect.signal.place.gpu) else None


@ERROR_FITS.rule("fault-stops-peers")
def stops_peers(effect: FaultEffect) -> bool | None:
    """Any node fault can explain a timeout, a lost peer or an exit with no error."""
    return True if effect.signal.is_symptom or effect.signal.role == "unexplained" else None


@ERROR_FITS.rule("fault-leads-to-removal")
def leads_to_removal(effect: FaultEffect) -> bool | None:
    """A sure fault can explain why the node was drained, rebooted or replaced. A merely possible fault cannot."""
    return effect.fault.sure if effect.is_removal else None


@ERROR_FITS.rule("fault-explains-category")
def explains_category(effect: FaultEffect) -> bool | None:
    """A fault can explain an error of a matching category: a broken GPU a crash or a hang, a broken link a network
    error, and a broken disk a volume error.
    """
    return True if effect.signal.category in _EXPLAINED[effect.fault.category] else None


@ERROR_FITS.rule("fault-explains-missing-gpu")
def explains_missing_gpu(effect: FaultEffect) -> bool | None:
    """A broken GPU or driver can explain a program or a kubelet that finds too few GPUs."""
    is_gpu_fault = effect.fault.category in ("gpu_hardware", "node_software")
    return True if is_gpu_fault and _NO_DEVICE.search(effect.signal.message) else None


@ERROR_FITS.rule("fault-explains-deadline")
def explains_deadline(effect: FaultEffect) -> bool | None:
    """A sure fault can explain a missed deadline if the pod's log ends at the fault. A job that hangs with no
    timeout runs until its deadline.
    """
    return effect.is_last_sign_of_life if effect.signal.category == "deadline" else None


@ERROR_FITS.rule("known-mistake-is-no-fault")
def known_mistake(effect: FaultEffect) -> bool | None:
    """Only a disk fault can explain an error that is a known mistake in a job. A broken GPU does not cause a
    device-side assert, for example.
    """
    signal = effect.signal
    is_known = (
        signal.category in ("user_error", "config_error") and signal.logged_error and signal.logged_error.signature
    )
    return False if is_known and effect.fault.category != "volume" else None


@ERROR_FITS.rule("fault-explains-library-error")
def explains_library_error(effect: FaultEffect) -> bool | None:
    """A fault can explain an error from the library that drives the broken part, such as CUDA or NCCL. It does not
    explain running out of memory.
    """
    words, signal = _WORDS.get(effect.fault.category), effect.signal
    if words is None or signal.category not in ("user_error", "config_error", "admission"):
        return None
    return (
        not (signal.logged_error and signal.logged_error.own_error)
        and re.search(words, signal.message, re.IGNORECASE) is not None
    )


def _reported(effect: FaultEffect) -> str:
    lead = effect.lead
    when = f"{duration(lead)} before" if lead >= 0 else f"{duration(-lead)} after"
    return f"That was {when} {'the pod was removed' if effect.is_removal else 'the first error'}"


@TIME_FITS.rule("fault-of-unknown-age")
def of_unknown_age(effect: FaultEffect) -> Argument | None:
    """If a snapshot does not show when the fault began, it may fit, but confidence is at most medium."""
    if effect.fault.dated:
        return None
    return doubt(
        step("missing", "Nothing says when that began, so it may be older than the job or newer than its end.")
    )


@TIME_FITS.rule("fault-just-before")
def just_before(effect: FaultEffect) -> Argument | None:
    """A fault fits if it was reported from 15 minutes before the error, or more after a longer timeout, until 5 minutes
    after. Health agents can report late.
    """
    longest = max(FAULT_TO_FAILURE, effect.timeout + POSTING_DELAY)
    ran_then = effect.reported_at >= effect.signal.since or effect.fault.end is None
    if not (-POSTING_DELAY <= effect.lead <= longest and ran_then):
        return None
    return note(step("node", f"{_reported(effect)}."))


@TIME_FITS.rule("fault-before-long-hang")
def before_long_hang(effect: FaultEffect) -> Argument | None:
    """An earlier sure fault in the same attempt may have begun a hang that only a slow timeout or the deadline
    ended. Confidence is at most medium.
    """
    signal = effect.signal
    is_slow_timeout = signal.category == "collective_timeout" and not effect.timeout and effect.lead <= LONGEST_TIMEOUT
    is_in_attempt = signal.since <= effect.reported_at <= signal.at
    if not (effect.fault.sure and is_in_attempt and (is_slow_timeout or signal.category == "deadline")):
        return None
    return doubt(step("missing", f"{_reported(effect)}, and the job may have hung since."))


@TIME_FITS.rule("fault-before-repair")
def before_repair(effect: FaultEffect) -> Argument | None:
    """A fault that has not cleared fits a pod's removal if a health agent was repairing the node. Otherwise it fits for
    two hours, and confidence is at most medium.
    """
    context, pod, _ = effect.exposure
    if not effect.is_removal or effect.lead < 0 or not effect.had_not_cleared:
        return None
    if context.repair_of(pod, effect.signal.at):
        return note(step("node", f"{_reported(effect)}."))
    text = f"{_reported(effect)}, and nothing else ties the two together."
    return doubt(step("missing", text)) if effect.lead <= FAULT_TO_REPAIR else None


@TIME_FITS.rule("started-on-faulty-node")
def started_on_faulty_node(effect: FaultEffect) -> Argument | None:
    """A sure fault from before the attempt began fits if it has not cleared and is at most two hours old. It may be
    stale, so confidence is at most medium.
    """
    started_later = effect.fault.start < effect.signal.since
    if not (started_later and effect.fault.sure and effect.had_not_cleared and effect.lead <= FAULT_TO_REPAIR):
        return None
    return doubt(step("missing", f"{_reported(effect)}, and before this attempt began: the report may be stale."))
