"""Reads a log into a Summary, in time linear in its length."""

import re
from collections.abc import Iterable, Sequence

from diagnosis.logs import peers
from diagnosis.logs.choice import choose, signal_name
from diagnosis.logs.lines import LONGEST, read_line, split_stamp, strip_colour
from diagnosis.logs.marks import Mark
from diagnosis.logs.rounds import Life, lives
from diagnosis.logs.sieve import Sieve
from diagnosis.logs.summary import Clue, Progress, Round, Summary
from diagnosis.logs.survival import Activity, looks_handled
from diagnosis.logs.tracebacks import Follower
from diagnosis.masking import mask

LONGEST_MESSAGE = 400
_BUILD_PATH = re.compile(r"\[[^\s\[\]]{0,300}/(\w+\.c\w*:\d+\])")
_CONTINUATION = 16  # lines after a message in which it may go on


def summarize(text: str) -> Summary:
    text = strip_colour(text.removeprefix("\ufeff"))
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    sieve = Sieve(text)
    follower, progress = _scan(lines, sieve.telling())
    rounds: list[Round | None] = []
    if follower.marks:
        activity = Activity(sieve, lines, follower.marks, follower.taken)
        rounds = [_round(life, activity, lines) for life in lives(follower.marks, activity, len(lines))]
    return Summary(
        rounds=tuple(filter(None, rounds)),
        progress=progress,
        ranks=peers.ranks(text),
        lines=len(lines),
        last_line="" if any(rounds) else _last_line(lines),
        first_at=_first_stamp(lines[:100]),
        last_at=_first_stamp(reversed(lines[-100:])),
    )


def _scan(lines: Sequence[str], telling: Iterable[int]) -> tuple[Follower, tuple[Progress, ...]]:
    follower = Follower()
    counters: dict[tuple[str, int], Progress] = {}
    done = 0
    for start in telling:
        done = max(done, start)
        while done < len(lines) and done < max(start + 1, follower.follow_until):
            done += 1
            for line in read_line(done, lines[done - 1]):
                follower.read(line)
                if progress := peers.progress(line):
                    counters[progress.group, progress.rank] = progress
    return follower, tuple(counters.values())


def _round(life: Life, activity: Activity, lines: Sequence[str]) -> Round | None:
    marks = activity.unsurvived(life.marks, life.end)
    mark = choose(marks)
    if mark is None:
        return None
    if mark.category == "unknown" and not mark.raised:
        # It failed and gave no reason, so an exception that it seemed to survive is the best lead after all.
        earlier = [other for other in life.marks if other.raised and other.role == "cause" and not other.passing]
        if earlier:
            mark = earlier[-1]
            mark.weight = "doubtful"
    if looks_handled(mark, marks):
        mark.weight = "doubtful"
    declared = any(other.role in ("exit", "declare") for other in life.marks)
    return Round(_clue(mark, marks, lines), declared=declared, restarted=life.restarted)


def _clue(mark: Mark, marks: Sequence[Mark], lines: Sequence[str]) -> Clue:
    assert mark.role in ("cause", "victim", "bystander", "stopped")
    number = mark.line.number
    following = lines[number : number + _CONTINUATION]
    after = _said(mark, following) if mark.text.endswith(":") else []
    text = f"{mark.text} {after[0]}" if after and after[0][0] not in "=-" else mark.text
    if "status" in mark.values and (name := signal_name(mark)) and name not in text:
        text = f"{name}: {text}"
    peer = None
    if mark.phrase == "worker unexpectedly exits":  # Ray says where in the same line, or just above it
        peer = peers.lost(mark.text) or peers.lost("\n".join(_said(mark, lines[max(number - 4, 0) : number])))
    elif mark.role == "cause":
        peer = peers.died(mark, marks)
    elif mark.role == "victim":
        peer = peers.lost(mark.text) or peers.lost("\n".join(_said(mark, following)))
    return Clue(mark.role, mark.category, _message(text), number, mark.began, mark.weight != "sure", peer)


def _said(mark: Mark, lines: Sequence[str]) -> list[str]:
    """What the mark's process wrote among these lines."""
    read = (line for raw in lines if len(raw) < LONGEST for line in read_line(0, raw))
    return [line.text.strip() for line in read if line.speaker == mark.line.speaker and line.text]


def _message(text: str) -> str:
    text = " ".join(_BUILD_PATH.sub(r"[\1", mask(text)).split()).encode(errors="replace").decode()
    # The end is kept too: DeepSpeed gives the exit code after the whole command line.
    return text if len(text) <= LONGEST_MESSAGE else f"{text[: LONGEST_MESSAGE - 63]} … {text[-60:]}"


def _last_line(lines: Sequence[str]) -> str:
    texts = (split_stamp(line[:LONGEST])[1].rstrip().rpartition("\r")[2] for line in reversed(lines[-5:]))
    return _message(next((text for text in texts if text.strip()), ""))


def _first_stamp(lines: Iterable[str]) -> float | None:
    return next((at for line in lines if (at := split_stamp(line[:40])[0]) is not None), None)
