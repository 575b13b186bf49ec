"""Classifies an exception by its type, the package that raised it, its errno and its HTTP status.

Unlike a phrase, these also work for messages that we have never seen. So they outrank the built-in signatures.
"""

import re

from msgspec.structs import replace

from diagnosis.categories import Category
from diagnosis.logs import services
from diagnosis.logs.matches import Match
from diagnosis.logs.phrases import Role
from diagnosis.rulebook import RuleSet

# Clients of hubs, trackers and object stores.
_SERVICE_CLIENTS = re.compile(
    r"\b(?:huggingface_hub|hf_xet|modelscope|wandb|mlflow|neptune|comet_ml|clearml|swanlab|(?:aio)?botocore|boto3|s3fs"
    r"|s3transfer|gcsfs|google[./](?:api_core|cloud|auth|resumable_media)|azure[./](?:core|storage)|openai)[./]"
)
_HTTP_CLIENTS = re.compile(r"\b(?:requests|urllib3?|httpx\d?|httpcore|aiohttp|http[./]client|fsspec)[./]")
_DOWNLOADERS = re.compile(r"-packages/(?:datasets/(?:load|utils/file_utils)|transformers/(?:file_utils|utils/hub))\.py")
_BUCKET = re.compile(r"HTTP (?:request|response).*\b(?:gs|s3)://")
_GAVE_UP = re.compile(r"RuntimeError: .*(?:[Tt]imed out|\btimeout\b(?!=)|\bEOF\b|ECONNRESET|[Cc]onnection (?:re|cl))")
_DISTRIBUTED = re.compile(
    r"\b(?:torch[./]distributed[./](?!checkpoint|elastic|launcher|run\.py)|jax[./]_src[./](?:distributed|xla_bridge)"
    r"|python[./]distribute[./]|horovod[./]|mpi4py[./]|deepspeed[./]comm[./]|paddle[./]distributed[./])"
)
# How any client says that it got no answer: in the exception's type, by an errno, or with a gRPC status.
_NO_ANSWER = re.compile(
    r"^[\w.]*(?:Connect\w*|Time[oO]ut\w*|MaxRetry\w*|NameResolution\w*|ChunkedEncoding\w*|IncompleteRead\w*|Protocol\w*"
    r"|Disconnected\w*|URLError|ProxyError|ClientPayloadError|ServiceRe\w+Error|CommError|TransportError|gaierror"
    r"|\.timeout|LocalEntryNotFoundError)\b|Max retries exceeded|Read timed out|not resolve host:| port \d+.*timed out"
    r"|Connection error|\[Errno (?:-[23]|101|104|110|111|113)\]"
    r"|\b(?:UNAVAILABLE|DEADLINE_EXCEEDED|Deadline [Ee]xceeded)\b"
)
_ERRNO = re.compile(r"\[Errno (\d{1,3})\]|\(os error (\d{1,3})\)|Os \{ code: (\d{1,3}),")
_ERRNOS: dict[int, Category] = {
    12: "host_oom", 24: "config_error", 28: "disk_full", 37: "volume", 122: "disk_full",
}  # fmt: skip
_DRIVER_LIBRARY = re.compile(r"lib(?:cuda|nvidia-ml)\.so[.\d]*: cannot open|NVMLError_LibraryNotFound")
# How the dynamic linker refuses a library.
_LINKER = re.compile(
    r"undefined symbol: |cannot open shared object file|version `[A-Z]+[\w.]+' not found|memory in static TLS"
)


def _credit(match: Match, rule: str) -> Match:
    return match if match.is_from_site else replace(match, structure=rule)


STRUCTURE = RuleSet[[Match], Match]("What does an exception's structure show?", _credit)


def _as(match: Match, category: Category, doubt: str = "", role: Role = "cause") -> Match:
    weight = "doubtful" if doubt else "sure"
    return replace(match, role=role, category=category, weight=weight, doubt=doubt, signature=None)


def _comes_from(match: Match, packages: re.Pattern[str]) -> bool:
    """Whether the exception's type is from one of the packages, or one of them raised it below the job's own code."""
    if packages.match(match.text):
        return True
    for frame in reversed(match.chain[-1].frames if match.chain else ()):
        if frame.is_own:
            return False
        if packages.search(frame.file):
            return True
    return False


def waits_for_peers(match: Match) -> bool:
    """Whether it was raised within a distributed framework."""
    return _comes_from(match, _DISTRIBUTED)


def _calls_a_service(match: Match) -> bool:
    """Whether the error is from a call to an outside service. A plain HTTP client may also be calling a peer."""
    host = services.host(match.text)
    is_outside = host is not None and not services.is_in_the_cluster(host)
    called = services.called_host(match.text)
    if (called and not services.is_in_the_cluster(called)) or _BUCKET.search(match.text):
        return True
    return _comes_from(match, _SERVICE_CLIENTS) or (is_outside and _comes_from(match, _HTTP_CLIENTS))


def _got_no_answer(match: Match) -> bool:
    return bool(_NO_ANSWER.search(match.text))


@STRUCTURE.rule("site-before-structure")
def site_before_structure(match: Match) -> Match | None:
    """An error that a site's signature matches is not judged by its structure."""
    return match if match.is_from_site else None


@STRUCTURE.rule("clock-refused")
def clock_refused(match: Match) -> Match | None:
    """A service that rejects a request's timestamp shows that the node's clock is wrong."""
    if not re.search(r"RequestTimeTooSkewed|Signature (?:expired|not yet current)|Token used too early", match.text):
        return None
    return _as(match, "node_software", "A request that was long delayed on its way is refused in the same words.")


@STRUCTURE.rule("service-failed")
def service_failed(match: Match) -> Match | None:
    """A status of 408, 429 or 500 and above is the fault of the service that gave it."""
    status = services.status(match.text)
    if status is None or not services.is_the_services_fault(status) or not _calls_a_service(match):
        return None
    doubt = "A service also answers 500 to a request that it did not expect." if status == 500 else ""
    return _as(match, "external_service", doubt)


@STRUCTURE.rule("service-refused")
def service_refused(match: Match) -> Match | None:
    """Any other status, such as 401, 403 or 404, means that the job's request was wrong."""
    return _as(match, "user_error") if services.status(match.text) and _calls_a_service(match) else None


@STRUCTURE.rule("service-unreachable")
def service_unreachable(match: Match) -> Match | None:
    """If a client of an outside service gets no answer, the service is blamed, though the cluster's network may be at
    fault instead.
    """
    if not _got_no_answer(match) or not _calls_a_service(match):
        return None
    return _as(
        match, "external_service", "The cluster's own DNS, proxy or egress may be at fault, and not the service."
    )


@STRUCTURE.rule("request-failed")
def request_failed(match: Match) -> Match | None:
    """A download or a request that fails, and names no host, was probably to an outside service."""
    if services.host(match.text) or not (_comes_from(match, _HTTP_CLIENTS) or _comes_from(match, _DOWNLOADERS)):
        return None
    status = services.status(match.text)
    if not (services.is_the_services_fault(status) if status else _got_no_answer(match)) or waits_for_peers(match):
        return None
    return _as(match, "external_service", "The error names no host, which may also be one in the cluster.")


@STRUCTURE.rule("peer-unreachable")
def peer_unreachable(match: Match) -> Match | None:
    """If a distributed framework gets no answer, the process has lost a peer, whatever the wording."""
    host = services.host(match.text)
    calls_a_peer = "grpc://" in match.text and host is not None and services.is_in_the_cluster(host)
    if match.signature or not _got_no_answer(match) or not (calls_a_peer or waits_for_peers(match)):
        return None
    return _as(match, "peer_lost", role="victim")


@STRUCTURE.rule("peer-probably-lost")
def peer_probably_lost(match: Match) -> Match | None:
    """A distributed framework's RuntimeError over a timeout or a closed connection is probably a victim's."""
    if match.signature or not _GAVE_UP.match(match.text) or not waits_for_peers(match):
        return None
    return _as(match, "peer_lost", "Its words are unfamiliar, and may tell of a fault of its own.", role="victim")


@STRUCTURE.rule("barrier-failed")
def barrier_failed(match: Match) -> Match | None:
    """A barrier only waits, so an unfamiliar RuntimeError that is raised in one is probably a victim's."""
    frames = match.chain[-1].frames if match.chain else ()
    is_in_a_barrier = any(frame.function == "barrier" and not frame.is_own for frame in frames[-2:])
    if match.signature or not is_in_a_barrier or not match.text.startswith("RuntimeError") or "CUDA" in match.text:
        return None
    return _as(match, "peer_lost", "Its words are unfamiliar, and may tell of a fault of its own.", role="victim")


@STRUCTURE.rule("server-failed")
def server_failed(match: Match) -> Match | None:
    """If any other error quotes a status of 500 or above, it is blamed on the job. It is ambiguous, since the cause is
    in that server's log.
    """
    status = services.status(match.text)
    if match.signature or status is None or status < 500:
        return None
    return _as(match, "user_error", "It passes on a server's error, and the cause is in that server's log.")


@STRUCTURE.rule("errno")
def errno(match: Match) -> Match | None:
    """An errno shows a full disk, no memory, too many open files or a faulty mount, in any language."""
    found = _ERRNO.search(match.text)
    category = _ERRNOS.get(int(found[found.lastindex or 0])) if found else None
    has_a_narrower_reading = match.signature is not None and match.weight == "sure"
    return _as(match, category) if category and not has_a_narrower_reading else None


@STRUCTURE.rule("driver-library-missing")
def driver_library_missing(match: Match) -> Match | None:
    """If a library of the GPU driver is missing, the node's software is probably at fault. Those libraries do not come
    from the image.
    """
    if not _DRIVER_LIBRARY.search(match.text):
        return None
    return _as(match, "node_software", "They are also missing in a pod that asks for no GPU, or names no GPU runtime.")


@STRUCTURE.rule("library-cannot-load")
def library_cannot_load(match: Match) -> Match | None:
    """A native library that is missing, or built against other versions, shows that the image cannot run."""
    return _as(match, "config_error") if match.signature is None and _LINKER.search(match.text) else None
