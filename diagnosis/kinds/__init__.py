"""How each controller names its replicas, ends a job and counts retries.

Each module here is imported automatically, and holds a subclass of `Kind` for one controller, or helpers for one.
`KINDS` and `RESOURCES` hold only the built-in kinds. The functions also cover the kinds in the site file.
"""

import pkgutil
from functools import lru_cache
from importlib import import_module

from diagnosis import site
from diagnosis.facts import ControllerFact, JobFacts, PodFact
from diagnosis.kinds import container_restarts, custom
from diagnosis.kinds.base import Kind, Resource
from diagnosis.kinds.pod import BarePod
from diagnosis.kinds.tally import CannotCount, Tally

__all__ = ["JOB_NAMES", "KINDS", "NAMES", "RESOURCES", "Resource", "current", "name_of", "read"]


def _built_in() -> tuple[type[Kind], ...]:
    modules = (import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    classes = (each for module in modules for each in vars(module).values() if isinstance(each, type))
    return tuple(dict.fromkeys(each for each in classes if issubclass(each, Kind) and each.resources))


class Registry:
    """Kinds, indexed by our names for their objects."""

    def __init__(self, kinds: tuple[type[Kind], ...]) -> None:
        self.resources = tuple(dict.fromkeys(resource for kind in kinds for resource in kind.resources))
        self.by_name = {resource.our_name: resource for resource in self.resources}
        self.readers = {
            name: [kind for kind in kinds if resource in kind.resources and resource.is_job]
            for name, resource in self.by_name.items()
        }
        # A pod may name several owners, and belongs to the innermost.
        self.named_by_pods = sorted((kind for kind in kinds if kind.name_keys), key=lambda kind: kind.wraps)

    def kind(self, name: str) -> type[Kind]:
        """The class that reads objects of that name, or `Kind` itself if they are not jobs."""
        return next(iter(self.readers.get(name, ())), Kind)


KINDS = _built_in()
RESOURCES = Registry(KINDS).resources
# Release 0.1 exported these two.
NAMES = frozenset(resource.our_name for resource in RESOURCES)
JOB_NAMES = frozenset(resource.our_name for resource in RESOURCES if resource.is_job)


def current() -> Registry:
    # A program may add to KINDS at any time. mypy does not know that classes are hashable.
    return _registry(KINDS, site.current())  # type: ignore[arg-type]


@lru_cache(maxsize=4)
def _registry(in_code: tuple[type[Kind], ...], of: site.Site) -> Registry:
    return Registry((*in_code, *map(custom.kind_for, of.kinds)))


def name_of(kind: str, api_version: str) -> str | None:
    """Our name for a kind, or None if we do not read it. Without an apiVersion, the kind alone decides."""
    return _name_of(current(), kind, api_version)


@lru_cache(maxsize=256)
def _name_of(registry: Registry, kind: str, api_version: str) -> str | None:
    group = api_version.rpartition("/")[0]
    names = [r.our_name for r in registry.resources if r.kind == kind and group in ("", r.group)]
    return kind if kind in names else next(iter(names), None)


def read(facts: JobFacts) -> tuple[Kind, Tally | CannotCount]:
    """Reads a job and counts its retries. If they cannot be counted, it returns the reason in place of a tally."""
    if isinstance(facts.root, PodFact):
        pod = BarePod(facts.root)
        return pod, _count(pod)
    root = facts.root
    pods = sorted(facts.pods, key=lambda pod: (pod.created or pod.seen, pod.seen, pod.name, pod.uid))
    below = sorted(facts.controllers, key=lambda fact: (fact.created or fact.seen, fact.seen, fact.uid))
    kind = Kind(root, below, pods)
    named = _readers_of(root)
    version = root.api_version.rpartition("/")[2]
    exact = next((k for k in named if not version or not k.versions or version in k.versions), None)
    try:
        if named:
            kind = (exact or named[0])(root, below, pods)
        if not root.changes:
            raise CannotCount("the job's own object is not among the evidence")
        if exact is None:
            raise CannotCount(f"we do not know the rule of {root.kind} {version}")
        return kind, _count(kind)
    except CannotCount as why:
        return kind, why


def _readers_of(root: ControllerFact) -> list[type[Kind]]:
    return current().readers.get(root.kind) or custom.as_last_described(root)


def _count(kind: Kind) -> Tally:
    tally = kind.count()
    container_restarts.add_to(tally, kind)
    return tally
