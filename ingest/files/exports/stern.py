"""stern's usual output: `[NAMESPACE] POD CONTAINER [TIME] LINE`."""

import re

from diagnosis.logs.lines import strip_colour
from ingest.files.exports.entries import Entry, Export, nanoseconds
from ingest.files.text import PROMPT

# An index, or the five characters that Kubernetes adds to a name. It uses no vowels for them.
POD_ENDING = re.compile(r"[a-z][a-z0-9.-]{0,250}-(?:\d+|[bcdfghjklmnpqrstvwxz2456789]{5})$")

_NAME = r"[a-z0-9][a-z0-9.-]{0,252}"
_TIME = r"\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)"
_REST = rf"(?P<pod>{_NAME}) (?P<container>{_NAME})(?: (?P<at>{_TIME}))?(?: (?P<text>.*))?"
_LAYOUTS = (re.compile(rf"(?P<namespace>{_NAME}) {_REST}"), re.compile(rf"(?P<namespace>){_REST}"))
# stern announces each container that it begins or ceases to follow. A Windows console garbles the arrow.
_ANNOUNCEMENT = re.compile(rf"[+-] (?:({_NAME}) )?({_NAME}) [^\w\s]?[^ -~]{{0,3}} ({_NAME})\s*")
_COMMAND = re.compile(rf"{PROMPT} ?(?:kubectl )?stern .*")
_SAMPLE = 20_000


def read(text: str) -> Export | None:
    head = _lines(text[:_SAMPLE])
    if not any(_ANNOUNCEMENT.fullmatch(line) or _LAYOUTS[1].fullmatch(line) for line in head[:2]):
        return None
    lines = _lines(text)
    announced = {found.groups("") for line in lines if (found := _ANNOUNCEMENT.fullmatch(line))}
    lines = [line for line in lines if not _ANNOUNCEMENT.fullmatch(line)]
    for layout in _LAYOUTS:
        if matches := _own_lines([layout.fullmatch(line) for line in lines], announced):
            left = len(lines) - len(matches)
            caveat = f"skipped the lines that name no pod and container ({left:,})" if left else ""
            return Export(list(map(_entry, matches)), caveat=caveat)
    return None


def _lines(text: str) -> list[str]:
    return [line for line in strip_colour(text).split("\n") if line.strip() and not _COMMAND.fullmatch(line)]


def _own_lines(matches: list[re.Match[str] | None], announced: set[tuple[str, ...]]) -> list[re.Match[str]]:
    """The matches that are surely stern's lines, or none. Any log line may begin with two words."""
    found = [match for match in matches if match]
    if any(match.group("namespace", "pod", "container") in announced for match in found):
        pods = {pod for _, pod, _ in announced}
        return [match for match in found if match["pod"] in pods or match["at"] or POD_ENDING.search(match["pod"])]
    stamped = [match for match in found if match["at"]]
    if len(stamped) > len(matches) * 0.9 and any("-" in match["pod"] for match in stamped):
        return stamped
    all_fit = all(matches[:-1]) and len(found) > 1  # the last line may be cut off
    pods = {match["pod"] for match in found}
    named_as_pods = all("-" in pod for pod in pods) and any(map(POD_ENDING.search, pods))
    return found if all_fit and named_as_pods and not announced else []


def _entry(match: re.Match[str]) -> Entry:
    at = nanoseconds(match["at"]) if match["at"] else None
    return Entry(match["text"] or "", at, match["pod"], match["container"], match["namespace"])
