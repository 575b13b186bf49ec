"""Which objects are jobs worth keeping, and which job an object is part of."""

from collections.abc import Iterable
from math import inf
from typing import Literal

import msgspec

from diagnosis import kinds, runs
from diagnosis.facts import ControllerFact, Fact, PodFact, Ref
from diagnosis.kinds.base import TRACK_LABEL
from diagnosis.objects import pods, schema
from diagnosis.objects.common import placeholder_uid
from diagnosis.pods import created_at
from diagnosis.tolerances import CLOCK_TOLERANCE

LABEL = TRACK_LABEL

# training: plain Jobs and bare pods that look like training. all: every plain Job too. labelled: only those with LABEL.
Rule = Literal["training", "all", "labelled"]


def parent(fact: Fact) -> Ref | None:
    """The object that this one is part of. A CronJob or a workflow is no part of a job."""
    if fact.owner and (fact.owner.kind in kinds.current().by_name or _is_a_bare_pods_group(fact)):
        return fact.owner
    return named_parent(fact)


def parent_uid(fact: Fact) -> str:
    found = parent(fact)
    return found.uid if found else ""


def named_parent(fact: Fact) -> Ref | None:
    """The job that a pod names in a label, if it has no owner that we know.

    The UID is a placeholder: see `named_job`.
    """
    registry = kinds.current()
    if not isinstance(fact, PodFact) or (fact.owner and fact.owner.kind in registry.by_name):
        return None
    for kind in registry.named_by_pods:
        if (name := kind.named_by(fact)) and LABEL not in fact.labels and not is_tracked(fact, "training"):
            our_name = kind.resources[0].our_name
            return Ref(our_name, name, placeholder_uid(our_name, fact.namespace, name))
    return None


def name_uid(fact: Fact) -> str:
    """The placeholder UID that `named_parent` gives for this object. Empty if pods never name its kind."""
    if isinstance(fact, ControllerFact) and kinds.current().kind(fact.kind).name_keys and can_be_job(fact):
        return placeholder_uid(fact.kind, fact.namespace, fact.name)
    return ""


def named_job(pod: PodFact, namesakes: Iterable[Fact]) -> Fact | None:
    """Which of the objects that have had one name the pod refers to. A group's object may be created after its pods."""
    in_order = sorted(namesakes, key=lambda fact: (fact.created or fact.seen, fact.seen))
    for fact, following in zip(in_order, [*in_order[1:], None], strict=False):
        taken_over = (following.created or following.seen) if following else inf
        if fact.vanished or fact.gone_seen is None:  # we did not see when it went
            taken_over = max(taken_over - CLOCK_TOLERANCE, (taken_over + (fact.created or fact.seen)) / 2)
        if (pod.created or pod.seen) < taken_over and created_at(pod) < (fact.gone_seen or inf):
            return fact
    return None


def _is_a_bare_pods_group(fact: Fact) -> bool:
    """KAI and Volcano also create a PodGroup for a pod with no controller, and report its scheduling there."""
    is_a_group = isinstance(fact, ControllerFact) and fact.kind.endswith("PodGroup")
    return is_a_group and fact.owner is not None and fact.owner.kind == "Pod."  # the core group has no name


def can_be_job(fact: Fact) -> bool:
    if not isinstance(fact, ControllerFact):
        return isinstance(fact, PodFact)
    return any(kind.can_be_job(fact) for kind in kinds.current().readers.get(fact.kind, ()))


def needs_pods(fact: Fact) -> bool:
    """Whether it is a job only if a pod names it."""
    return isinstance(fact, ControllerFact) and kinds.current().kind(fact.kind).needs_pods


def is_optional(fact: Fact) -> bool:
    """Whether its kind is optional. We may have begun to watch such a kind only after its pods were created."""
    resource = kinds.current().by_name.get(fact.kind) if isinstance(fact, ControllerFact) else None
    return resource is not None and resource.optional


def is_wrapped(fact: Fact) -> bool:
    """Whether its owner is a wrapper, such as an AppWrapper. It is a job of its own if that owner is not one."""
    return fact.owner is not None and kinds.current().kind(fact.owner.kind).wraps


def is_tracked(fact: Fact, rule: Rule, *, named_by_a_pod: bool = False) -> bool:
    """Whether an object with no parent is a job to track."""
    if not isinstance(fact, PodFact | ControllerFact) or not can_be_job(fact):
        return False
    if needs_pods(fact) and not named_by_a_pod:
        return False
    if LABEL in fact.labels:
        return fact.labels[LABEL].lower() != "false"
    if isinstance(fact, ControllerFact) and kinds.current().kind(fact.kind).serves:
        return rule != "labelled" and fact.owner is None  # one with an owner, such as a RayService, is used for serving
    if needs_pods(fact):
        return rule != "labelled"
    if isinstance(fact, ControllerFact) and (fact.kind != "Job" or rule == "all"):
        return True
    if rule == "labelled":
        return False
    run = runs.run_of(fact)
    if run and run.system != "argo":
        return True
    if isinstance(fact, PodFact):
        return run is not None and fact.gpus > 0
    return _looks_like_training(fact)


def _looks_like_training(job: ControllerFact) -> bool:
    try:
        template = msgspec.convert(job.spec.get("template", {}), schema.Pod)
        parallel = min(int(job.spec.get("parallelism", 1)), int(job.spec.get("completions", 2))) > 1
    except (ValueError, TypeError):
        return False
    return parallel or any(pods.accelerators(container.resources) for container in template.spec.containers)
