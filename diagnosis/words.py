"""Wording that pages, alerts and the terminal share, so that none of them claims more than the verdict does."""

from diagnosis.verdict import Finding, FirstFailure, Retries

ROLES = {"cause": "also failed by itself", "victim": "victim", "unexplained": "unexplained", "torn_down": "torn down"}
_HEDGES = {"high": "", "medium": "probably ", "low": "may have "}


def claim(failure: FirstFailure) -> str:
    return "tied for first" if failure.tied_with else f"{_HEDGES[failure.confidence]}failed first"


def nobody(failure: FirstFailure) -> str:
    return "No pod can be named" if failure.blame == "open" else "No single pod is at fault"


def allowed(retries: Retries) -> int:
    """The six of "2 of 6 spent"."""
    if retries.fails_at is not None and retries.fails_at <= 1:
        return 0
    return max(0, retries.limit if retries.limit is not None else retries.fails_at or 0)


def beside(finding: Finding, told: FirstFailure | None) -> str:
    """A finding's message, without the error that has just been shown."""
    if told is None:
        return finding.message
    return finding.message.replace(f": {told.message.rstrip('.')}", "").rstrip(".") + "."


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def listed(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
