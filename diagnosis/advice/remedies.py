"""What to check or change for an error. With no specific advice, its category's is used, which may be empty."""

import re

from diagnosis.advice.by_message import by_message
from diagnosis.advice.by_signature import BY_SIGNATURE
from diagnosis.categories import CATEGORIES
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal

_GIB = 2**30

REMEDIES = RuleSet[[Signal], str]("What should be checked or changed?")


def advice_for(signal: Signal) -> str:
    sites = signal.site_rule.advice if signal.site_rule else ""
    return sites or signal.advice or REMEDIES.first(signal) or CATEGORIES[signal.category].advice


def _bytes(signal: Signal, name: str) -> int | None:
    value = signal.details.get(name)
    return value if isinstance(value, int) else None


def _size(amount: int) -> str:
    return f"{amount / _GIB:,.1f} GiB" if amount >= _GIB else f"{amount >> 20} MiB"


def held_by_others(signal: Signal) -> int | None:
    """The GPU memory that is neither free nor this process's, if that is over half of it."""
    total, free, allocated = (_bytes(signal, f"bytes_{name}") for name in ("total", "free", "allocated"))
    if signal.category != "gpu_oom" or total is None or free is None or allocated is None:
        return None
    others = total - free - allocated - (_reserved_unused(signal) or 0)
    return others if others > total / 2 else None


def _reserved_unused(signal: Signal) -> int | None:
    """The memory that torch has reserved and is not using. Older versions print only the total reserved."""
    reserved, allocated = _bytes(signal, "bytes_reserved"), _bytes(signal, "bytes_allocated")
    if reserved is not None and allocated is not None:
        return reserved - allocated
    return _bytes(signal, "bytes_reserved_unused")


@REMEDIES.rule("remedy-gpu-too-small")
def gpu_too_small(signal: Signal) -> str | None:
    """If one tensor is larger than the whole GPU, the advice is to check its shape or shard it."""
    asked, total = _bytes(signal, "bytes_asked"), _bytes(signal, "bytes_total")
    if signal.category != "gpu_oom" or not asked or not total or asked <= total:
        return None
    return f"One tensor needs {_size(asked)}, and the GPU has {_size(total)}: check its shape, or shard it."


@REMEDIES.rule("remedy-gpu-held")
def gpu_held(signal: Signal) -> str | None:
    """If most of a GPU's memory is not the process's own, another process holds it."""
    others = held_by_others(signal)
    if others is None:
        return None
    return (
        f"{_size(others)} of this GPU is held outside this process's tensors. Look with nvidia-smi for another process "
        "on it, and check that each rank selects its own GPU."
    )


@REMEDIES.rule("remedy-gpu-fragmented")
def gpu_fragmented(signal: Signal) -> str | None:
    """If torch holds enough unused memory for the request, and at least 1 GiB, that memory is fragmented."""
    asked, unused = _bytes(signal, "bytes_asked"), _reserved_unused(signal)
    if not asked or not unused or unused < max(asked, _GIB):
        return None
    return (
        f"torch holds {_size(unused)} unused and found no {_size(asked)} in one piece. Set "
        "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True before you shrink the batch."
    )


@REMEDIES.rule("remedy-gpu-full")
def gpu_full(signal: Signal) -> str | None:
    """Otherwise the GPU is full, and the advice says by how much."""
    asked, free = _bytes(signal, "bytes_asked"), _bytes(signal, "bytes_free")
    if signal.category != "gpu_oom" or not asked or free is None:
        return None
    return f"It needed {_size(asked)} with {_size(free)} free. {CATEGORIES['gpu_oom'].advice}"


@REMEDIES.rule("remedy-service")
def service(signal: Signal) -> str | None:
    """The advice names the service, and differs for one that throttles, refuses, fails or cannot be reached."""
    host, status = signal.details.get("host", "the service"), signal.details.get("status")
    if status in (401, 403):
        return f"The job's credentials for {host} are missing or expired, or give no access to this."
    if status == 404:
        return f"Check the name and the revision, and that the job's credentials for {host} may see it."
    if signal.category != "external_service" or signal.basis != "log":
        return None
    if status == 429:
        offline = ", and set HF_HUB_OFFLINE=1" if re.search("hugging|HfHub", signal.message) else ""
        return f"Too many requests reached {host}. Fetch once to a shared volume, not from every rank{offline}."
    if status:
        return f"Check the status of {host}, and keep a copy of what the job fetches from it on a shared volume."
    if signal.logged_error and signal.logged_error.signature in BY_SIGNATURE:
        return None
    return f"Check from a pod that {host} resolves and answers, and the proxy and egress rules."


@REMEDIES.rule("remedy-clock")
def clock(signal: Signal) -> str | None:
    """A node whose clock is wrong needs its time service fixed."""
    is_refused = signal.logged_error is not None and signal.logged_error.signature == "clock-refused"
    return "Check the node's clock and its NTP service." if is_refused else None


@REMEDIES.rule("remedy-by-message")
def from_message(signal: Signal) -> str | None:
    """The advice names the thing in the message, such as a missing module, file or Secret, a quota or a webhook."""
    return by_message(signal.category, signal.message)


@REMEDIES.rule("remedy-by-signature")
def by_signature(signal: Signal) -> str | None:
    """Many signatures have advice of their own."""
    return BY_SIGNATURE.get(signal.logged_error.signature) if signal.logged_error else None


@REMEDIES.rule("remedy-set-up")
def set_up(signal: Signal) -> str | None:
    """A configuration error that a process reports is more often in the image than in the manifest."""
    is_from_a_process = signal.category == "config_error" and signal.basis == "log"
    return (
        "Check the command, the image's libraries and the devices that the pod asks for." if is_from_a_process else None
    )
