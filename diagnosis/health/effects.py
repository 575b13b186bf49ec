"""Whether a node's fault fits what befell a pod there, in kind and in time."""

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
        """How long before the signal the fault was reported. Of an event that came again, the nearer time counts."""
        times = (self.fault.start, self.fault.last_event or self.fault.start)
        return min((self.signal.at - at for at in times), key=abs)

    @property
    def reported_at(self) -> float:
        return self.signal.at - self.lead

    @property
    def timeout(self) -> float:
        """For how long the process had waited, or 0."""
        seconds = self.signal.details.get("timeout_seconds")
        return seconds if isinstance(seconds, int | float) else 0

    @property
    def began(self) -> float:
        """When the trouble did. If a timeout does not say how long it was, the earliest that it can have."""
        is_timeout = self.signal.category == "collective_timeout"
        return self.signal.at - (self.timeout or (FAULT_TO_FAILURE if is_timeout else 0))

    @property
    def is_removal(self) -> bool:
        return self.signal.category in _REMOVALS and self.signal.role != "torn_down"

    @property
    def is_last_sign_of_life(self) -> bool:
        """Whether the pod's log ends at a sure fault."""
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
    """An error on one GPU is not explained by the fault of another."""
    return False if are_different_gpus(effect.fault.gpu, effect.signal.place.gpu) else None


@ERROR_FITS.rule("fault-stops-peers")
def stops_peers(effect: FaultEffect) -> bool | None:
    """Any fault of a node can leave its ranks and their peers waiting, or end a process without a word."""
    return True if effect.signal.is_symptom or effect.signal.role == "unexplained" else None


@ERROR_FITS.rule("fault-leads-to-removal")
def leads_to_removal(effect: FaultEffect) -> bool | None:
    """A node with a sure fault is drained, rebooted or replaced."""
    return effect.fault.sure if effect.is_removal else None


@ERROR_FITS.rule("fault-explains-category")
def explains_category(effect: FaultEffect) -> bool | None:
    """A broken GPU shows as a crash or a hang, a broken link as a network error, and a broken disk as a volume's."""
    return True if effect.signal.category in _EXPLAINED[effect.fault.category] else None


@ERROR_FITS.rule("fault-explains-missing-gpu")
def explains_missing_gpu(effect: FaultEffect) -> bool | None:
    """A broken GPU or driver also explains a program or a kubelet that finds too few GPUs."""
    is_gpu_fault = effect.fault.category in ("gpu_hardware", "node_software")
    return True if is_gpu_fault and _NO_DEVICE.search(effect.signal.message) else None


@ERROR_FITS.rule("fault-explains-deadline")
def explains_deadline(effect: FaultEffect) -> bool | None:
    """A job that hangs with no timeout runs until its deadline."""
    return effect.is_last_sign_of_life if effect.signal.category == "deadline" else None


@ERROR_FITS.rule("known-mistake-is-no-fault")
def known_mistake(effect: FaultEffect) -> bool | None:
    """No broken GPU causes an error that is known as a job's mistake, such as a device-side assert."""
    signal = effect.signal
    is_known = signal.category in ("user_error", "config_error") and signal.clue and signal.clue.signature
    return False if is_known and effect.fault.category != "volume" else None


@ERROR_FITS.rule("fault-explains-library-error")
def explains_library_error(effect: FaultEffect) -> bool | None:
    """It also explains an error of the library that drives the broken part, but not one of running out of memory."""
    words, signal = _WORDS.get(effect.fault.category), effect.signal
    if words is None or signal.category not in ("user_error", "config_error", "admission"):
        return None
    return not (signal.clue and signal.clue.own_error) and re.search(words, signal.message, re.IGNORECASE) is not None


def _reported(effect: FaultEffect) -> str:
    lead = effect.lead
    when = f"{duration(lead)} before" if lead >= 0 else f"{duration(-lead)} after"
    return f"That was {when} {'the pod was removed' if effect.is_removal else 'the first error'}"


@TIME_FITS.rule("fault-of-unknown-age")
def of_unknown_age(effect: FaultEffect) -> Argument | None:
    """A snapshot does not say since when a label or a count has been so, which leaves a doubt."""
    if effect.fault.dated:
        return None
    return doubt(
        step("missing", "Nothing says when that began, so it may be older than the job or newer than its end.")
    )


@TIME_FITS.rule("fault-just-before")
def just_before(effect: FaultEffect) -> Argument | None:
    """A fault fits from one collective's timeout before the error until a few minutes after, as agents post late."""
    longest = max(FAULT_TO_FAILURE, effect.timeout + POSTING_DELAY)
    ran_then = effect.reported_at >= effect.signal.since or effect.fault.end is None
    if not (-POSTING_DELAY <= effect.lead <= longest and ran_then):
        return None
    return note(step("node", f"{_reported(effect)}."))


@TIME_FITS.rule("fault-before-long-hang")
def before_long_hang(effect: FaultEffect) -> Argument | None:
    """A sure fault during this attempt may have begun a hang that only a slow watchdog or the deadline ended."""
    signal = effect.signal
    is_slow_timeout = signal.category == "collective_timeout" and not effect.timeout and effect.lead <= LONGEST_TIMEOUT
    is_in_attempt = signal.since <= effect.reported_at <= signal.at
    if not (effect.fault.sure and is_in_attempt and (is_slow_timeout or signal.category == "deadline")):
        return None
    return doubt(step("missing", f"{_reported(effect)}, and the job may have hung since."))


@TIME_FITS.rule("fault-before-repair")
def before_repair(effect: FaultEffect) -> Argument | None:
    """A removal fits a fault that is up to two hours old, or one of any age if an agent is repairing the node."""
    context, pod, _ = effect.exposure
    if not effect.is_removal or effect.lead < 0 or not effect.had_not_cleared:
        return None
    if context.repair_of(pod, effect.signal.at):
        return note(step("node", f"{_reported(effect)}."))
    text = f"{_reported(effect)}, and nothing else ties the two together."
    return doubt(step("missing", text)) if effect.lead <= FAULT_TO_REPAIR else None


@TIME_FITS.rule("started-on-faulty-node")
def started_on_faulty_node(effect: FaultEffect) -> Argument | None:
    """A recent fault that has not cleared may also stop a pod that starts there afterwards."""
    started_later = effect.fault.start < effect.signal.since
    if not (started_later and effect.fault.sure and effect.had_not_cleared and effect.lead <= FAULT_TO_REPAIR):
        return None
    return doubt(step("missing", f"{_reported(effect)}, and before this attempt began: the report may be stale."))
