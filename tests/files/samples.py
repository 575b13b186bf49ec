"""The recordings, and pieces of them to save in other ways."""

import gzip
import json
from pathlib import Path

DATA = Path(__file__).parent.parent / "data"
RECORDINGS = sorted((DATA / "recordings").iterdir())
BUNDLES = sorted((DATA / "bundles").iterdir())
RAISES = DATA / "recordings" / "job-rank-raises"
BUNDLE = DATA / "bundles" / "raise-record"
TRACEBACK = "Traceback (most recent call last):\n  File \"train.py\", line 9, in <module>\nKeyError: 'größe'\n"


def events(recording=RAISES):
    return [json.loads(line) for line in gzip.decompress((recording / "watch.jsonl.gz").read_bytes()).splitlines()]


def last_objects(recording=RAISES):
    """What `kubectl get` would have shown at the end."""
    return list({event["object"]["metadata"]["uid"]: event["object"] for event in events(recording)}.values())


def logs_by_pod(recording=RAISES):
    return {path.parts[-3].split("_")[1]: path.read_text() for path in sorted(recording.glob("logs/*/*/0.log"))}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def culprit(recording):
    return json.loads((recording / "truth.json").read_text())["jobs"][0]["first_failure"]["pod"]
