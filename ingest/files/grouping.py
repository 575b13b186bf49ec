"""Decides whether the files are one recording or several."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from ingest.files.sources import File

_WATCH = "watch.jsonl"


def by_recording(files: list[File]) -> list[list[File]]:
    """Groups the files by recording. Loose files join the only recording, or form one group if there are several."""
    roots = _roots(files)
    if len(roots) < 2:
        return [files]
    groups: dict[PurePosixPath | None, list[File]] = defaultdict(list)
    for file in files:
        groups[next((folder for folder in file.path.parents if folder in roots), None)].append(file)
    return list(groups.values())


def _roots(files: list[File]) -> set[PurePosixPath]:
    """A recording has a watch.jsonl, or a logs/ with several pods in it: `node-0/logs/train.log` is only a part."""
    numbered = defaultdict(set)
    for path in (file.path for file in files):
        if "logs" in path.parts[-4:-1]:
            entry = next(part for part in (path, *path.parents) if part.parent.name == "logs")
            if re.search(r"\d", entry.name):
                numbered[entry.parent.parent].add(entry.stem)
    watched = {file.path.parent for file in files if file.path.name == _WATCH}
    roots = watched | {folder for folder, names in numbered.items() if len(names) > 1}
    # A folder above a recording is not itself one, even if the recording is in its logs/.
    return roots - ({folder for root in roots for folder in root.parents} - watched)
