"""Classifies a failed start by the message from the kubelet, the container runtime or a registry."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from diagnosis.categories import Category
from diagnosis.logs.summary import Details
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_STATUS = re.compile(r"(?:status(?: code)?:? |: )([45]\d\d)(?= [A-Z]|[\s,:]*$)|status(?: code)?:? ([45]\d\d)\b")
_THROTTLED = _any_of("toomanyrequests", "too many requests", "rate limit", "rate exceeded")
_REFUSED = _any_of("not ?found", "manifest unknown", "name unknown", "denied", "unauthorized", "no basic auth")
_BAD_IMAGE = _any_of("invalid reference format", "parse image", "pull policy of Never", "no matching manifest")
_NO_ANSWER = _any_of(
    "i/o timeout", "handshake timeout", "timeout exceeded", "deadline exceeded", "timed out", "connection refused",
    "connection reset", r"\bEOF\b", "no route to host", "network is unreachable",
    "service unavailable", "bad gateway",
)  # fmt: skip
_NO_ADDRESS = _any_of("no such host", r"\blookup \S+")
_NO_REASON = re.compile(r'(Back-off pulling image "[^"]*"|(Error: )?(ErrImagePull|ImagePullBackOff))\s*')
_URL_HOST = re.compile(r"https?://(?:[^/\s@]*@)?([\w.-]+(?::\d+)?)")
_IMAGE = re.compile(r'image \\?"([^"\\]+)')
_NODE_STORAGE = _any_of(
    "no space left on device", "input/output error", "read-only file system.*/var/lib/", "tmpmounts"
)

_DRIVER = _any_of(
    "driver.not.loaded", "driver/library version mismatch", "LIB_RM_VERSION_MISMATCH", "load library failed",
    "driver (rpc )?error", "nvml.*(library|function).not.found",
    "failed to initialize NVML: (?!(error_)?(unknown|gpu))",
)  # fmt: skip
_OLD_DRIVER = _any_of("unsatisfied condition: cuda")
_BROKEN_GPU = _any_of("GPU.is.lost", "GPU requires reset")
_SILENT_GPU = _any_of("nvml( error)?: (unknown error|error_unknown)")
_GPU_UUID = re.compile(r"GPU-[0-9a-f]{8}-")
_DEVICES = _any_of(
    "error gathering device information", "CDI device",
    r"/dev/(nvidia|kfd|dri/|infiniband|neuron|accel|vfio)\S*: no such",
    r"RuntimeHandler \S+ not supported", "failed to find runtime handler", "could not select device driver",
    r"no runtime for \S+ is configured", r"nvidia-container-(runtime|toolkit)\S*: (no such file|executable file not)",
)  # fmt: skip
_VOLUME = _any_of("transport endpoint is not connected", "stale (NFS )?file handle", "subPath .*volumeMount")
_MANIFEST = _any_of(
    r'exec:? \\?"', "executable file not found", "exec format error", "no command specified", "runAsNonRoot",
    "non-root", r"(secret|configmap)s? \S+ not found", "couldn't find key", "unable to find (user|group)",
    "chdir to cwd", "memory limit too low", "not a directory",
)  # fmt: skip
_RUNTIME = _any_of(
    "failed to sync", "deadline exceeded", "failed to reserve (container|sandbox) name", "name .* is already in use",
    "ttrpc", r"error running (\w+ )?hook", "nvidia-container-cli", "nvml", "cgroup", "systemd", r"\bdbus\b",
    "failed to start shim", r"(containerd|crio|dockershim)\.sock", "seccomp", r"\bbpf", "i/o timeout",
    _NODE_STORAGE.pattern,
)  # fmt: skip


class StartFault(NamedTuple):
    category: Category
    doubt: str = ""
    advice: str = ""
    details: Details | None = None

    def applied_to(self, signal: Signal) -> Signal:
        return replace(signal, category=self.category, doubt=self.doubt, advice=self.advice, details=self.details or {})


_UNEXPLAINED_PULL = StartFault(
    "image_pull", "Nothing shows that the registry refused the image, so it may have been out of reach."
)

PULL_FAULTS = RuleSet[[str], StartFault]("Why can an image not be pulled?")
START_FAULTS = RuleSet[[str], StartFault]("Why can a container not be started?")


def gives_no_reason(message: str) -> bool:
    """True for a pull's back-off message, which replaces the real error."""
    return bool(_NO_REASON.fullmatch(message))


def most_informative(messages: list[str]) -> str:
    """Picks from one pull's errors the first that we recognise, or else the first that gives any reason."""
    return min(messages, key=lambda each: (PULL_FAULTS.first(each) is _UNEXPLAINED_PULL, gives_no_reason(each)))


def _status(message: str) -> int | None:
    found = _STATUS.search(message)
    return int(found[1] or found[2]) if found else None


def _registry(message: str) -> str:
    """The registry host in the message's URL, or else the one in the image's name."""
    if url := _URL_HOST.search(message.partition("toomanyrequests")[0]):  # a later URL is only a help page
        return url[1]
    image = _IMAGE.search(message)
    if image is None:
        return ""
    first, slash, _ = image[1].partition("/")
    return first if slash and ("." in first or ":" in first) else "docker.io"


def _outage(message: str, status: int | None, advice: str, doubt: str = "") -> StartFault:
    host = _registry(message)
    details: Details = {"host": host} if host else {}
    if status:
        details["status"] = status
    return StartFault("external_service", doubt, advice.format(host=host or "the registry"), details)


@PULL_FAULTS.rule("registry-throttles")
def registry_throttles(message: str) -> StartFault | None:
    """If the registry answers 429 or mentions a rate limit, it is throttling pulls. The job is not at fault."""
    if _status(message) != 429 and not _THROTTLED.search(message):
        return None
    return _outage(message, 429, "Log in to {host} with imagePullSecrets for a higher limit, or pull through a cache.")


@PULL_FAULTS.rule("registry-fails")
def registry_fails(message: str) -> StartFault | None:
    """If the registry answers with a status of 500 or above, the registry is at fault."""
    status = _status(message)
    if status is None or status < 500:
        return None
    return _outage(message, status, "Check the status of {host}, or pull through a mirror.")


@PULL_FAULTS.rule("pull-fails-on-node")
def pull_fails_on_node(message: str) -> StartFault | None:
    """If the pull fails because the node's disk is full or broken, the node is probably at fault."""
    if not _NODE_STORAGE.search(message):
        return None
    doubt = "The node's disk failed the pull, and the image may also be too large for it."
    return StartFault("node_software", doubt, "Free or enlarge the disk that holds the node's images.")


@PULL_FAULTS.rule("registry-refuses")
def registry_refuses(message: str) -> StartFault | None:
    """If the registry answers 401, 403 or 404, or the image's name is invalid, the name or the
    credentials are wrong.
    """
    refused = _status(message) in (401, 403, 404) or _REFUSED.search(message) or _BAD_IMAGE.search(message)
    return StartFault("image_pull") if refused else None


@PULL_FAULTS.rule("registry-unreachable")
def registry_unreachable(message: str) -> StartFault | None:
    """If the registry does not answer, it is probably down, though the node's network may be at fault instead."""
    if not _NO_ANSWER.search(message) or _NO_ADDRESS.search(message):
        return None
    advice = "Check that {host} is up and that the node can reach it, or pull through a mirror."
    return _outage(message, None, advice, "The node's own network, or a wrong address, would look the same.")


@PULL_FAULTS.rule("pull-fails-without-reason")
def pull_fails_without_reason(message: str) -> StartFault:
    """Any other failed pull, such as a bare back-off or a host that does not resolve, counts as a bad image. It could
    also be an outage, so confidence is at most medium.
    """
    return _UNEXPLAINED_PULL


@START_FAULTS.rule("driver-not-working")
def driver_not_working(message: str) -> StartFault | None:
    """If the GPU driver is not loaded or does not match its libraries, the node's software is at fault, and not the
    GPU.
    """
    advice = "Cordon the node, and reload or reinstall its GPU driver. After an upgrade it needs a reboot."
    return StartFault("node_software", advice=advice) if _DRIVER.search(message) else None


@START_FAULTS.rule("driver-too-old")
def driver_too_old(message: str) -> StartFault | None:
    """If the image needs a newer CUDA than the node's driver supports, the node's software is blamed, though changing
    the image also fixes it.
    """
    if not _OLD_DRIVER.search(message):
        return None
    advice = "Upgrade the node's GPU driver, or use an image that is built for an older CUDA."
    return StartFault("node_software", "The driver may be as intended, and the image too new for this cluster.", advice)


@START_FAULTS.rule("unknown-device")
def unknown_device(message: str) -> StartFault | None:
    """If NVIDIA's runtime reports an unknown device by a GPU's UUID, that GPU may be lost. With any other name, the
    node's software is probably at fault.
    """
    if "unknown device" not in message:
        return None
    if _GPU_UUID.search(message):
        return StartFault("gpu_hardware", "The GPU is gone, or the device plugin still offers one that was replaced.")
    return StartFault(
        "node_software", "The device plugin names the device, unless the pod sets NVIDIA_VISIBLE_DEVICES."
    )


@START_FAULTS.rule("start-failed-on-gpu")
def start_failed_on_gpu(message: str) -> StartFault | None:
    """If NVIDIA's runtime finds a GPU lost or in need of a reset, the GPU is broken."""
    return StartFault("gpu_hardware") if _BROKEN_GPU.search(message) else None


@START_FAULTS.rule("start-failed-in-nvml")
def start_failed_in_nvml(message: str) -> StartFault | None:
    """If a start fails with NVML's "unknown error", a GPU has probably stopped answering."""
    doubt = "A fault of the driver gives this error too, as the node's kernel log would show."
    return StartFault("gpu_hardware", doubt) if _SILENT_GPU.search(message) else None


@START_FAULTS.rule("device-not-set-up")
def device_not_set_up(message: str) -> StartFault | None:
    """If a device file, a CDI specification or a runtime handler is missing, the node is not set up properly."""
    return StartFault("node_software") if _DEVICES.search(message) else None


@START_FAULTS.rule("start-failed-on-volume")
def start_failed_on_volume(message: str) -> StartFault | None:
    """If a start fails on a dead mount, or while preparing a subPath, the volume is probably at fault."""
    doubt = "The way in which the pod mounts the volume may also be at fault."
    return StartFault("volume", doubt) if _VOLUME.search(message) else None


@START_FAULTS.rule("start-failed-on-manifest")
def start_failed_on_manifest(message: str) -> StartFault | None:
    """If the container's command, user, directory or Secret does not exist, the manifest is at fault."""
    return StartFault("config_error") if _MANIFEST.search(message) else None


@START_FAULTS.rule("start-failed-in-runtime")
def start_failed_in_runtime(message: str) -> StartFault | None:
    """If a start times out, or fails in a hook, a cgroup or the node's disk, the node's runtime is
    probably at fault.
    """
    doubt = "These words come from the node's runtime, though a setting of the pod may have provoked them."
    return StartFault("node_software", doubt) if _RUNTIME.search(message) else None


UNFAMILIAR = StartFault(
    "config_error", "We do not recognise this error, which may as well come from the node's runtime."
)
