"""What log collectors call a line's pod, container and namespace."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ingest.files.exports.entries import Entry, nanoseconds
from ingest.files.logs import CRI

# Each name is in lower case, without punctuation, and without the path to it: `resource.labels.pod_name` is `podname`.
_POD = ("podname", "pod", "k8spodname", "kubernetespodname")
_CONTAINER = ("containername", "container", "k8scontainername", "kubernetescontainername")
_NAMESPACE = ("namespacename", "namespace", "k8snamespacename", "kubernetesnamespacename")
_STREAM = ("logstream", "logstreamname", "filename", "logfilepath")
_STREAM_NAMES = (
    re.compile(r"/(?P<namespace>[^_/]+)_(?P<pod>[^_/]+)_[^_/]+/(?P<container>[^/]+)/\d+\.log$"),  # /var/log/pods
    # The file in /var/log/containers, as Fluent Bit and Fluentd name a CloudWatch stream after it.
    re.compile(
        r"(?:^|containers[./])(?!.*containers[./])"
        r"(?P<pod>[^_/]+)_(?P<namespace>[^_/]+)_(?P<container>[^_/]+)[-_][0-9a-f]{64}(?:\.log)?$"
    ),
)
_DEEPEST = 3


def simple(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.rpartition(".")[2].lower())


def flat(record: Mapping[str, Any], depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yields the key and value of each string in a record, and in the records nested in it."""
    for key, value in record.items():
        if isinstance(value, str):
            yield str(key), value
        elif isinstance(value, dict) and depth < _DEEPEST:
            yield from flat(value, depth + 1)


def entry(text: str, at: int | None, labels: Mapping[str, str]) -> Entry:
    """Makes an entry of a line, which may be wrapped in a collector's record or have the runtime's prefix."""
    partial = False
    if wrapper := _wrapper(text):
        text, partial = wrapper["log"], "P" in (wrapper.get("_p"), wrapper.get("logtag"))
        at = nanoseconds(str(wrapper.get("time"))) or at
        if isinstance(pod := wrapper.get("kubernetes"), dict):
            labels = {**labels, **{key: value for key, value in pod.items() if isinstance(value, str)}}
    if runtime := CRI.match(text):
        text, at, partial = text[runtime.end() :], nanoseconds(runtime[1]) or at, runtime[3] == "P"
    named = {simple(key): value for key, value in labels.items() if value}
    stream = _first(named, _STREAM)[:1000]
    place = next((found.groupdict() for pattern in _STREAM_NAMES if (found := pattern.search(stream))), {})
    return Entry(
        text,
        at,
        pod=_first(named, _POD) or place.get("pod") or named.get("logstream") or named.get("logstreamname", ""),
        container=_first(named, _CONTAINER) or place.get("container", ""),
        namespace=_first(named, _NAMESPACE) or place.get("namespace", ""),
        run=stream if place else named.get("dockerid", ""),
        partial=partial,
    )


def _first(named: Mapping[str, str], names: tuple[str, ...]) -> str:
    return next((named[name] for name in names if name in named), "")


def _wrapper(text: str) -> dict[str, Any] | None:
    """The record in which Fluent Bit, Fluentd or Docker keeps a line."""
    if not text.startswith("{") or '"log"' not in text:
        return None
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record.get("log"), str) and ("kubernetes" in record or "stream" in record) else None
