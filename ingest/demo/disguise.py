"""Rewrites a recording so that it passes for another job, with its own times, names and nodes."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from diagnosis.documents import read_document, write_document
from diagnosis.facts import ControllerFact
from diagnosis.objects.observing import observe
from ingest.files.recording import LogText, Recording

# The names that all recordings use, and how many nodes each has.
_JOB, _NAMESPACE, _NODE, _NODES = "pretrain", re.compile(r"research-\d+"), re.compile(r"gpu-node-(\d)"), 3

_UID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d)([T _])(\d\d:\d\d:\d\d)")
_GLOG_STAMP = re.compile(r"(?<=\b[IWEF])\d{4} \d\d:\d\d:\d\d")


def disguised(
    recording: Recording, *, begins: float, namespace: str, name: str, number: int, labels: dict[str, str] | None = None
) -> Recording:
    """Each `number` gets its own UIDs and nodes, so that one job's lost node is not another's."""
    first = min(observation.at or begins for observation in recording.observations)
    seconds = round(begins - first)  # whole, as Kubernetes' own times are
    shift, year = timedelta(seconds=seconds), datetime.fromtimestamp(first, UTC).year

    def rewritten(text: str) -> str:
        text = _NAMESPACE.sub(namespace, text).replace(_JOB, name)
        text = _NODE.sub(lambda node: f"gpu-node-{number * _NODES + int(node[1]):02}", text)
        text = _UID.sub(lambda uid: str(uuid.uuid5(uuid.UUID(uid[0]), str(number))), text)
        text = _STAMP.sub(lambda at: (datetime.fromisoformat(f"{at[1]}T{at[3]}") + shift).isoformat(at[2]), text)
        return _GLOG_STAMP.sub(lambda at: f"{datetime.fromisoformat(f'{year}{at[0]}') + shift:%m%d %H:%M:%S}", text)

    observations = []
    for seen in recording.observations:
        manifest = json.loads(rewritten(seen.object.decode()))
        if labels and isinstance(seen.fact, ControllerFact):
            manifest["metadata"].setdefault("labels", {}).update(labels)
        observations.append(observe(seen.type, manifest, seen.at and seen.at + seconds))
    logs = [
        LogText.of(replace(log, pod=rewritten(log.pod), pod_uid=rewritten(log.pod_uid)), rewritten(text))
        for log, text in recording.logs
    ]
    documents = [
        replace(doc, pod=rewritten(doc.pod), message=rewritten(doc.message), at=doc.at and doc.at + seconds)
        for doc in recording.documents
    ]
    return Recording(
        list(filter(None, observations)), logs, [read_document(doc.name, write_document(doc)) for doc in documents]
    )
