"""Links out of a job's page, as FIRSTFAULT_LINKS gives them. docs/jobs/dashboard.md has the format."""

import re
from datetime import timedelta
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

import msgspec
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from diagnosis.verdict import FirstFailure, Run
from history.models import Job

MARGIN = timedelta(minutes=5)
_PLACEHOLDER = re.compile(r"\{([\w./-]+)\}")
_NAMES = ("cluster", "namespace", "name", "uid", "kind", "owner", "pod", "node", "from", "to", "from_ms", "to_ms")
_PREFIXES = ("label.", "flyte.", "metaflow.", "argo.")


class LinkTemplate(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    url: str
    clusters: list[str] = []


class Link(NamedTuple):
    name: str
    url: str


@cache
def parse(text: str) -> list[LinkTemplate]:
    try:
        patterns = msgspec.yaml.decode(text, type=list[LinkTemplate] | None) or []
    except msgspec.MsgspecError as error:
        why = " ".join(str(error).split())[:300]
        raise ImproperlyConfigured(f"FIRSTFAULT_LINKS must be a YAML list of name and url: {why}") from None
    for pattern in patterns:
        # Anyone can set a label, so a label must not decide which host a link leads to.
        if not re.match(r"https?://(?:[^/?#{}\s]|\{cluster\})+(?:[/?#]|$)", pattern.url):
            raise ImproperlyConfigured(
                f"FIRSTFAULT_LINKS: the url of {pattern.name!r} must begin with http:// or https:// and a host, "
                "in which the only placeholder allowed is {cluster}."
            )
        for name in _PLACEHOLDER.findall(pattern.url):
            if name not in _NAMES and not name.startswith(_PREFIXES):
                known = ", ".join([*_NAMES, *(f"{prefix}KEY" for prefix in _PREFIXES)])
                raise ImproperlyConfigured(f"FIRSTFAULT_LINKS: {pattern.name!r} uses {{{name}}}. Known: {known}.")
    return patterns


def links(job: Job, failure: FirstFailure | None, run: Run | None) -> list[Link]:
    """The links for this job. One is left out if the job has no value for one of its placeholders."""
    values = _values(job, failure, run)
    return [
        Link(pattern.name, _PLACEHOLDER.sub(lambda found: quote(values[found[1]], safe=""), pattern.url))
        for pattern in parse(settings.LINKS)
        if job.cluster in (pattern.clusters or [job.cluster])
        and all(values.get(name) for name in _PLACEHOLDER.findall(pattern.url))
    ]


def _values(job: Job, failure: FirstFailure | None, run: Run | None) -> dict[str, str]:
    values = {name: getattr(job, name) for name in ("cluster", "namespace", "name", "uid", "kind", "owner")}
    for name, at in (("from", job.created_at - MARGIN), ("to", (job.ended_at or timezone.now()) + MARGIN)):
        values |= {name: f"{at:%Y-%m-%dT%H:%M:%SZ}", f"{name}_ms": str(int(at.timestamp()) * 1000)}
    values |= {f"label.{key}": value for key, value in job.labels.items()}
    if failure:
        values |= {"pod": failure.pod or "", "node": failure.node or ""}
    if run:
        values |= {f"{run.system}.{key}": value for key, value in run.ids.items()}
    return values
