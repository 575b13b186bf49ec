"""A recording of a three-pod Job, as templates with blanks for names, UIDs and addresses."""

import gzip
import json
import re
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

RECORDINGS = Path(__file__).parents[1] / "tests/data/recordings"
REPLICAS = 3
_JOB = "pretrain"
_INDEX = re.compile(r'(job-completion-index":")\d+')
_STAMPS = {
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d": "%Y-%m-%dT%H:%M:%S",
    r"\d{4}-\d\d-\d\d_\d\d:\d\d:\d\d": "%Y-%m-%d_%H:%M:%S",  # torchrun's summary
}


class Line(NamedTuple):
    at: float  # seconds since the recording began
    type: str
    kind: str
    template: bytes
    log: bytes = b""  # what a pod has printed by now


class Recorded:
    def __init__(self, name: str, ends_at: float) -> None:
        folder = RECORDINGS / name
        events = [json.loads(line) for line in gzip.decompress((folder / "watch.jsonl.gz").read_bytes()).splitlines()]
        times = [datetime.fromisoformat(event["at"]).timestamp() for event in events]
        self._shift = int(ends_at - times[-1])
        self._job = next(event["object"]["metadata"] for event in events if event["object"]["kind"] == "Job")
        pods = {event["object"]["metadata"]["name"]: event["object"] for event in events}
        pods = {name: pod for name, pod in sorted(pods.items()) if pod["kind"] == "Pod"}
        self.truth = json.loads((folder / "truth.json").read_text())["jobs"][0]
        culprit = (self.truth["first_failure"] or {}).get("pod")
        self._culprit_ip = pods[culprit]["status"]["podIP"] if culprit else ""
        self.job: list[Line] = []
        self.node: list[Line] = []
        lives: dict[str, list[Line]] = {name: [] for name in pods}
        for event, at in zip(events, times, strict=True):
            item = event["object"]
            pod = next((pod for name, pod in pods.items() if name in json.dumps(item)), None)
            line = Line(at - times[0], event["type"], item["kind"], self._object(item, pod))
            if item["kind"] == "Pod":
                line = line._replace(log=self._template(_printed(folder, item), pod))
            (self.node if item["kind"] == "Node" else lives[pod["metadata"]["name"]] if pod else self.job).append(line)
        self.culprit = lives.pop(culprit) if culprit else None
        self.others = list(lives.values())

    def _object(self, item: dict[str, Any], pod: dict[str, Any] | None) -> bytes:
        metadata = item["metadata"] | {"resourceVersion": "<<version>>"}
        if item["kind"] == "Event":
            metadata["uid"] = metadata["uid"][:8] + ("<<pod_uid>>" if pod else "<<job_uid>>")
        elif item["kind"] == "Node":
            metadata["uid"] = "<<node>>"
        return self._template(json.dumps(item | {"metadata": metadata}, separators=(",", ":")), pod)

    def _template(self, text: str, pod: dict[str, Any] | None) -> bytes:
        for pattern, form in _STAMPS.items():
            text = re.sub(pattern, partial(self._moved, form), text)
        blanks = {self._job["uid"]: "<<job_uid>>", self._job["namespace"]: "<<namespace>>"}
        if pod:
            blanks |= {pod["metadata"]["uid"]: "<<pod_uid>>", pod["metadata"]["name"]: "<<pod>>"}
            blanks |= {pod["spec"]["hostname"]: "<<job>>-<<index>>", pod["status"]["podIP"]: "<<ip>>"}
            text = re.sub(r"(rank ?|rank {6}: )\d\b", r"\1<<index>>", _INDEX.sub(r"\1<<index>>", text))
        if self._culprit_ip:
            blanks.setdefault(self._culprit_ip, "<<culprit_ip>>")
        for old, new in (blanks | {_JOB: "<<job>>"}).items():
            text = text.replace(old, new)
        text = re.sub(r"gpu-node-\d", "<<node>>", text)
        return re.sub(r"<<(\w+)>>", r"%(\1)s", text.replace("%", "%%")).encode()

    def _moved(self, form: str, stamp: re.Match[str]) -> str:
        at = datetime.strptime(stamp[0], form).replace(tzinfo=UTC).timestamp()
        return datetime.fromtimestamp(at + self._shift, UTC).strftime(form)


def _printed(folder: Path, pod: dict[str, Any]) -> str:
    text = next(folder.glob(f"logs/*{pod['metadata']['uid']}/*/0.log")).read_text()
    state = pod["status"].get("containerStatuses", [{"state": {}}])[0]["state"]
    return text if "terminated" in state else text.partition("\n")[0] + "\n" if "running" in state else ""
