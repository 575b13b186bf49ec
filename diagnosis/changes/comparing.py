"""Compares two setups. An aspect counts as the same only if it is fully stored for both."""

import re
import shlex
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from diagnosis.changes.setups import NodeValues, Setup
from diagnosis.masking import MASK
from diagnosis.objects.pruning import MAX_TEXT
from diagnosis.objects.schema import Container

Aspect = Literal[
    "image", "digest", "arguments", "resources", "replicas", "node_pool", "gpu_model", "driver", "environment"
]
Status = Literal["changed", "same", "unknown"]

_OF_TEMPLATES: tuple[Aspect, ...] = ("image", "digest", "arguments", "resources", "replicas")
_QUANTITY = re.compile(r"(\d{1,20}(?:\.\d{1,20})?)([a-zA-Z]{0,2})")
_UNITS = {"": Decimal(1), "m": Decimal("0.001")}
_UNITS |= {unit: Decimal(1000) ** power for power, unit in enumerate("kMGTPE", 1)}
_UNITS |= {f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", 1)}


class Comparison(Struct, kw_only=True, frozen=True):
    """One aspect of a job (`after`) and of its last good run (`before`).

    `parts` names the roles or containers that it holds for, and is empty if it holds for the whole job.
    `note` says why the status is `unknown`.
    """

    aspect: Aspect
    status: Status
    parts: tuple[str, ...] = ()
    before: str | None = None
    after: str | None = None
    note: str | None = None


def compare(good: Setup, job: Setup) -> list[Comparison]:
    return [
        *_merged(list(_of_templates(good, job))),
        _of_nodes("node_pool", good.pools, job.pools),
        _of_nodes("gpu_model", good.gpu_models, job.gpu_models),
        _of_nodes("driver", good.drivers, job.drivers),
        _unknown("environment", "Variables, volumes and ConfigMaps are not stored, as they may hold secrets."),
    ]


def _of_templates(good: Setup, job: Setup) -> Iterator[Comparison]:
    if not (good.roles and job.roles):
        which = "the good run" if job.roles else "this job"
        yield from (_unknown(aspect, f"The pod templates of {which} are not stored.") for aspect in _OF_TEMPLATES)
        return
    if good.entrypoint or job.entrypoint:
        yield replace(_arguments(good.entrypoint, job.entrypoint), parts=("entrypoint",))
    for role in {**job.roles, **good.roles}:
        old, new = good.roles.get(role), job.roles.get(role)
        replicas = _plain("replicas", str(old.replicas if old else 0), str(new.replicas if new else 0))
        yield replace(replicas, parts=(role,))
        if not (old and new):
            note = "A role is in only one of the two, and its containers are not compared."
            yield from (replace(_unknown(aspect, note), parts=(role,)) for aspect in _OF_TEMPLATES[:-1])
            continue
        pairs = _pairs(old.containers, new.containers)
        for name, (before, after) in pairs.items():
            part = f"{role}/{name}" if len(pairs) > 1 else role
            for each in _of_containers(before, after):
                yield replace(_unless_left_out(each, good, job), parts=(part,))


def _unless_left_out(found: Comparison, good: Setup, job: Setup) -> Comparison:
    if found.aspect == "arguments" and ((good.imported and not found.before) or (job.imported and not found.after)):
        return replace(found, status="unknown", note="An imported file that shows none may have left them out.")
    return found


def _pairs(old: list[Container], new: list[Container]) -> dict[str, tuple[Container | None, Container | None]]:
    """Pairs containers by name. Flyte names the first after the pod, so unmatched first containers are paired too."""
    before, after = {each.name: each for each in old}, {each.name: each for each in new}
    if old[0].name not in after and new[0].name not in before:
        before[new[0].name] = before.pop(old[0].name)
    return {name: (before.get(name), after.get(name)) for name in after | before}


def _of_containers(before: Container | None, after: Container | None) -> Iterator[Comparison]:
    if before is None or after is None:
        before, after = before or Container(), after or Container()
        found = (_plain("image", before.image, after.image), _commands(before, after), _resources(before, after))
        yield from (each for each in found if each.status == "changed")
        return
    (old_name, _, old_digest), (new_name, _, new_digest) = before.image.partition("@"), after.image.partition("@")
    yield _plain("image", old_name, new_name)
    if old_digest and new_digest:
        yield _plain("digest", old_digest, new_digest)
    else:
        yield _unknown("digest", "The digest that a tag stood for is not stored, so one tag may be two images.")
    yield _commands(before, after)
    yield _resources(before, after)


def _commands(before: Container, after: Container) -> Comparison:
    return _arguments(shlex.join(before.command + before.args), shlex.join(after.command + after.args))


def _arguments(before: str, after: str) -> Comparison:
    found = _plain("arguments", before, after)
    if found.status == "same" and MASK in after:
        return replace(found, status="unknown", note="They are alike, but the masked values cannot be compared.")
    if found.status == "same" and len(after) >= MAX_TEXT:
        return replace(found, status="unknown", note="They begin alike, but only the start of a long one is stored.")
    return found


def _resources(before: Container, after: Container) -> Comparison:
    old, new = _asked(before), _asked(after)
    found = _plain("resources", *(" ".join(f"{name}={text}" for name, text in each.items()) for each in (old, new)))
    if {name: _amount(text) for name, text in old.items()} != {name: _amount(text) for name, text in new.items()}:
        return found
    if after.resources.claims:
        return replace(found, status="unknown", note="What a device claim asks for is not stored.")
    return replace(found, status="same")


def _asked(container: Container) -> dict[str, str]:
    resources = container.resources
    asked = {f"requests.{name}": str(value) for name, value in sorted(resources.requests.items())}
    asked |= {f"limits.{name}": str(value) for name, value in sorted(resources.limits.items())}
    return asked | ({"claims": ",".join(claim.name for claim in resources.claims)} if resources.claims else {})


def _amount(text: str) -> Decimal | str:
    """Parses a quantity, so that 1Gi equals 1024Mi. A custom resource keeps a quantity as it was written."""
    found = _QUANTITY.fullmatch(text)
    return Decimal(found[1]) * _UNITS[found[2]] if found and found[2] in _UNITS else text


def _of_nodes(aspect: Aspect, before: NodeValues, after: NodeValues) -> Comparison:
    found = _plain(aspect, ", ".join(sorted(before.values)), ", ".join(sorted(after.values)))
    # A value is surely new only if all the old values are known, and surely gone only if all the new ones are.
    if (before.complete and after.values - before.values) or (after.complete and before.values - after.values):
        return found
    if before.complete and after.complete:
        return found
    which = "the good run" if after.complete else "this job" if before.complete else "either job"
    return replace(found, status="unknown", note=f"No label tells it for every node of {which}.")


def _plain(aspect: Aspect, before: str, after: str) -> Comparison:
    status: Status = "same" if before == after else "changed"
    return Comparison(aspect=aspect, status=status, before=before or None, after=after or None)


def _unknown(aspect: Aspect, note: str) -> Comparison:
    return Comparison(aspect=aspect, status="unknown", note=note)


def _merged(found: list[Comparison]) -> Iterator[Comparison]:
    """Parts with the same result share one entry."""
    for aspect in _OF_TEMPLATES:
        alike: dict[Comparison, tuple[str, ...]] = {}
        for each in found:
            if each.aspect == aspect:
                key = replace(each, parts=())
                alike[key] = alike.get(key, ()) + each.parts
        yield from (replace(key, parts=parts if len(alike) > 1 else ()) for key, parts in alike.items())
