"""Wording that pages, alerts and the terminal share, so that none of them claims more than the verdict does."""

from diagnosis.verdict import Finding, FirstFailure

_HEDGES = {"high": "", "medium": "probably ", "low": "may have "}


def claim(failure: FirstFailure) -> str:
    return "tied for first" if failure.tied_with else f"{_HEDGES[failure.confidence]}failed first"


def beside(finding: Finding, told: FirstFailure | None) -> str:
    """A finding's message, without the error that has just been shown."""
    if told is None:
        return finding.message
    return finding.message.replace(f": {told.message.rstrip('.')}", "").rstrip(".") + "."


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
