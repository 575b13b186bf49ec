"""Turns the chosen match of a log into a `LoggedError`, with its message, place and details."""

from collections.abc import Sequence

from diagnosis.logs import details, frames, peers
from diagnosis.logs.frames import Traceback
from diagnosis.logs.headings import HEADINGS, REASONS_ABOVE
from diagnosis.logs.lines import LONGEST, read_line
from diagnosis.logs.matches import Match
from diagnosis.logs.summary import LoggedError, Peer, Place
from diagnosis.shortening import shortened

_OF_A_GPU = ("gpu_oom", "gpu_hardware", "native_crash")  # other errors may mention a GPU only in passing
_CONTINUATION = 16  # lines after a message in which it may continue
_JUST_ABOVE = 4  # lines before a message that may give its reason
_THREAD_DUMP = 400  # lines after a crash in which faulthandler may list the crashed thread


def logged_error(match: Match, lines: Sequence[str]) -> LoggedError:
    assert match.role in ("cause", "victim", "bystander", "stopped")
    is_cause = match.role == "cause"
    figures = details.figures(_full_text(match, lines))
    if match.structure or match.category == "external_service":
        figures |= details.of_service(" ".join([match.text, *(each.exception for each in match.chain)]))
    if match.signal:
        figures["signal"] = match.signal
    own = next((traceback for traceback in match.chain if traceback.line == match.line.number), None)
    return LoggedError(
        role=match.role,
        category=match.category,
        message=message(match, lines),
        line=match.line.number,
        at=match.began,
        ambiguous=match.weight != "sure",
        peer=_host(match) if is_cause else _lost_peer(match, lines),
        place=_place(match, lines) if is_cause else Place(rank=match.process.rank),
        details=tuple(figures.items()),
        rule=match.rule,
        signature=match.recognised_by,
        own_error=is_cause and own is not None and frames.is_own_error(own),
        doubt=match.doubt or (match.signature.doubt if match.signature else ""),
    )


def message(match: Match, lines: Sequence[str]) -> str:
    text = _full_text(match, lines)
    return shortened(text if match.signal in text else f"{match.signal}: {text}")


def _full_text(match: Match, lines: Sequence[str]) -> str:
    """The match's text, completed from the lines below or above it if it is only a heading."""
    may_be_a_heading = match.text.endswith(":") or (match.raised and match.role == "cause")
    below = _following(match, lines, _CONTINUATION) if may_be_a_heading else []
    above = lines[max(match.line.number - 1 - _JUST_ABOVE, 0) : match.line.number - 1]
    return HEADINGS.first(match.text, below) or REASONS_ABOVE.first(match.text, above) or match.text


def tracebacks(match: Match, lines: Sequence[str]) -> tuple[Traceback, ...]:
    """The tracebacks of the failed process, never those of the launcher that reports it."""
    if match.signature and match.signature.role in ("exit", "declare"):
        return ()
    if match.raised or match.category != "native_crash":
        return match.chain
    crashed = frames.crash_frames(_following(match, lines, _THREAD_DUMP))
    return (Traceback(match.text, match.line.number, match.line.number, crashed),) if crashed else ()


def _place(match: Match, lines: Sequence[str]) -> Place:
    return Place(
        rank=match.process.rank,
        local_rank=match.process.local_rank,
        gpu=details.gpu(match.text) if match.category in _OF_A_GPU and not match.is_exit else None,
        location=frames.location(tracebacks(match, lines), match.line.number),
    )


def _host(match: Match) -> Peer | None:
    host = match.process.host
    if not host:
        return None
    return Peer(ip=host) if host.replace(".", "").isdigit() else Peer(host=host)


def _lost_peer(match: Match, lines: Sequence[str]) -> Peer | None:
    if match.role != "victim":
        return None
    return peers.lost(match.text) or peers.lost("\n".join(_following(match, lines, _CONTINUATION)))


def _following(match: Match, lines: Sequence[str], count: int) -> list[str]:
    """What the same process wrote in the next `count` lines."""
    raw = lines[match.line.number : match.line.number + count]
    read = (line for text in raw if len(text) < LONGEST for line in read_line(0, text))
    return [line.text.strip() for line in read if line.writer_key == match.line.writer_key and line.text]
