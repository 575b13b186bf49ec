"""What a failure may have in common with those of other jobs."""

import re
from typing import Literal, NamedTuple

from msgspec import Struct

from diagnosis.categories import Category
from diagnosis.fleet import labels
from diagnosis.incidents.fingerprint import error_fingerprint
from diagnosis.rulebook import RuleSet
from diagnosis.verdict import FirstFailure

CauseKind = Literal["service", "node", "pool", "zone", "volume", "image", "error"]

_NODE_FAULTS: tuple[Category, ...] = ("gpu_hardware", "node_software", "network", "node_lost")
_NODE_REMOVALS: tuple[Category, ...] = ("spot_reclaim", "drain")
# The other categories are limits that each job hits by itself, or routine scheduling, or say nothing about a cause.
_ERRORS: tuple[Category, ...] = (
    "user_error", "config_error", "native_crash", "disk_full", "admission", "collective_timeout", "rendezvous_timeout",
)  # fmt: skip
_IMAGE = re.compile(r'image \\?"([^"\\]{1,300})')
_VOLUME = re.compile(r'(?:volume|persistentvolumeclaim) \\?"([^"\\]{1,253})|[\s\'"](/[\w.-]{1,100})/', re.IGNORECASE)
_REFUSED_PULL = re.compile(r"401 Unauthorized|403 Forbidden|no basic auth credentials")
_BUCKET_HOST = re.compile(
    r".+?\.(s3(?:[.-][\w-]+)*\.amazonaws\.com|storage\.googleapis\.com|(?:blob|dfs)\.core\.windows\.net)"
)
_MISSING_NAME = re.compile(r"(?:No module named|cannot import name|has no attribute) '([\w.]{1,200})'")
_WHERE_INSTALLED = re.compile(r" \(/[^()]{1,500}\.(?:py|so)\)")
_BELOW_TOP_DIRECTORY = re.compile(r"""(?<=[\s'"])(/[\w.-]{1,100})/[^\s'"]*""")
_MISUSED_VOLUME = re.compile(r"not found|Multi-Attach", re.IGNORECASE)


class JobOwner(NamedTuple):
    """Whose job it is."""

    job: str  # equal for the attempts of one run
    namespace: str
    owner: str = ""

    @property
    def person(self) -> str:
        return f"owner/{self.owner}" if self.owner else f"namespace/{self.namespace}"


class Cause(Struct, frozen=True, array_like=True):
    key: str  # only failures with the same key are ever compared
    kind: CauseKind
    name: str
    # Failures count as separate only if they differ in both of these, so a sweep or a crash loop may count as one.
    sources: tuple[str, str]
    category: str = ""  # if failures must share that too
    of_teams: bool = False  # its sources are a namespace and a person

    @property
    def is_everyday(self) -> bool:
        """Whether a large fleet sees several failures of this kind together on an ordinary day."""
        return self.kind == "error" or self.category in _NODE_REMOVALS


CAUSES = RuleSet[[FirstFailure, JobOwner], Cause]("What may a failure share with other jobs?")
OWN_FAULTS = RuleSet[[FirstFailure], bool]("Which failures are in no outbreak?")


def causes_of(failure: FirstFailure, origin: JobOwner) -> list[Cause]:
    """What the failure may share with others, narrowest first. All have the same key."""
    if OWN_FAULTS.any(failure):
        return []
    found = list(CAUSES.each(failure, origin))
    return [cause for cause in found if cause.key == found[0].key]


def _source(failure: FirstFailure, origin: JobOwner) -> str:
    """Each job counts separately if the fault is surely not its own.

    Otherwise a person's jobs may share one mistake.
    """
    is_misuse = failure.category == "volume" and _MISUSED_VOLUME.search(failure.message)
    return origin.job if failure.confidence == "high" and not is_misuse else origin.person


def _of_teams(origin: JobOwner, key: str, kind: CauseKind, name: str = "") -> Cause:
    return Cause(key, kind, name, (origin.namespace, origin.person), of_teams=True)


def _host(failure: FirstFailure) -> str:
    return str((failure.details or {}).get("host", ""))[:253]


def _object_store(host: str) -> str:
    """The object store behind a bucket's host. Empty for any other host."""
    found = _BUCKET_HOST.fullmatch(host)
    return found[1] if found else ""


def _image(failure: FirstFailure) -> str:
    named = _IMAGE.search(failure.message) if failure.category == "image_pull" else None
    return named[1] if named else ""


def _error_key(failure: FirstFailure) -> str:
    """A key that ignores each team's paths.

    It keeps a missing module's name, which a fingerprint drops if it has a digit.
    """
    message = _WHERE_INSTALLED.sub("", failure.message)
    if failure.category == "disk_full":
        message = _BELOW_TOP_DIRECTORY.sub(r"\1", message)
    return "/".join(["error", error_fingerprint(failure.category, message), *_MISSING_NAME.findall(message)[:1]])


def _is_node_fault(failure: FirstFailure) -> bool:
    is_its_disk = failure.category == "volume" and any(step.source == "node" for step in failure.evidence)
    return failure.category in _NODE_FAULTS or is_its_disk


def _of_many_nodes(failure: FirstFailure, origin: JobOwner, kind: CauseKind, name: str) -> Cause | None:
    if not failure.node or not (_is_node_fault(failure) or failure.category in _NODE_REMOVALS):
        return None
    return Cause("nodes", kind, name, (failure.node, _source(failure, origin)), failure.category)


@OWN_FAULTS.rule("outbreak-not-if-corrected")
def corrected(failure: FirstFailure) -> bool:
    """A failure that a person has blamed on the job is that job's own, however many others look like it."""
    return failure.correction is not None and failure.blame == "job"


@CAUSES.rule("outbreak-of-service")
def service(failure: FirstFailure, origin: JobOwner) -> Cause | None:
    """Jobs that failed on an outside service share its host, or else the words of the error."""
    if failure.category != "external_service":
        return None
    host, source = _host(failure), _source(failure, origin)
    return Cause(f"service/{_object_store(host) or host or failure.fingerprint}", "service", host, (source, source))


@CAUSES.rule("outbreak-of-object-store")
def object_store(failure: FirstFailure, origin: JobOwner) -> Cause | None:
    """Unrelated teams' jobs that failed on different buckets share the object store behind them."""
    store = _object_store(_host(failure)) if failure.category == "external_service" else ""
    return _of_teams(origin, f"service/{store}", "service", store) if store else None


@CAUSES.rule("outbreak-on-node")
def node(failure: FirstFailure, origin: JobOwner) -> Cause | None:
    """Jobs that a node's faults took down share that node. A drain or a reclaim of one node is routine, and does not
    count.
    """
    if not failure.node or not _is_node_fault(failure):
        return None
    source = _source(failure, origin)
    return Cause("nodes", "node", failure.node, (source, source))


@CAUSES.rule("outbreak-of-pressure")
def pressure(failure: FirstFailure, origin: JobOwner) -> Cause | None:
    """Several people's jobs that one node evicts for want of memory or disk share that node."""
    if not failure.node or failure.category != "node_pressure":
        return None
    return Cause("pressure", "node", failure.node, (origin.person, origin.person))


@CAUSES.rule("outbreak-in-zone")
def zone(failure: FirstFailure, origin: JobOwner) -> Cause | None:
    """Nodes that break, are drained or are reclaimed in the same way share their zone. Each node counts once."""
    name = labels.zone(failure.node_labels)
    return _of_many_nodes(failure, origin, "zone", name) if name else None


@CAUSES.rule("outbreak-in-pool")
def pool(failure: FirstFailure, origin: JobOwner) -> Cause | None:
    """Nodes that break, are drained or are reclaimed in the same way also share their pool. Nodes with no pool label
    count as one pool.
    """
    return _of_many_nodes(failure, origin, "pool", labels.pool(failure.node_labels))


@CAUSES.rule("outbreak-of-volume")
def volume(failure: FirstFailure, origin: JobOwner) -> Cause | None:
    """Jobs that cannot use a volume share its name, or the top directory of the path that failed."""
    named = _VOLUME.search(failure.message) if failure.category == "volume" else None
    source = _source(failure, origin)
    return Cause("volumes", "volume", named[1] or named[2], (source, source)) if named else None


@CAUSES.rule("outbreak-of-storage")
def storage(failure: FirstFailure, origin: JobOwner) -> Cause | None:
    """Volumes of any name that fail for unrelated teams share the storage behind them."""
    return _of_teams(origin, "volumes", "volume") if failure.category == "volume" else None


@CAUSES.rule("outbreak-of-image")
def image(failure: FirstFailure, origin: JobOwner) -> Cause | None:
    """Unrelated teams that cannot pull the same image share it. Jobs that merely run the same image do not."""
    name = _image(failure)
    return _of_teams(origin, f"image/{name.partition('/')[0]}", "image", name) if name else None


@CAUSES.rule("outbreak-of-registry")
def registry(failure: FirstFailure, origin: JobOwner) -> Cause | None:
    """If a registry refuses unrelated teams' pulls of any image, they share the registry. It has probably stopped
    accepting the cluster's credentials.
    """
    host, has_host, _ = _image(failure).partition("/")
    is_refused = has_host and _REFUSED_PULL.search(failure.message)
    return _of_teams(origin, f"image/{host}", "image", f"{host}/*") if is_refused else None


@CAUSES.rule("outbreak-of-error")
def error(failure: FirstFailure, origin: JobOwner) -> Cause | None:
    """Unrelated teams may share an error, unless it is a limit that each job meets by itself, such as its memory."""
    is_quoted = failure.category == "unknown" and any(step.source == "log" for step in failure.evidence[:1])
    if failure.category not in _ERRORS and not is_quoted:
        return None
    return _of_teams(origin, _error_key(failure), "error")
