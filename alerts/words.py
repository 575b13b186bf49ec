"""Wording that pages, alerts and the terminal share, so that none of them claims more than the verdict does."""

from diagnosis.verdict import FirstFailure

_HEDGES = {"high": "", "medium": "probably ", "low": "may have "}


def claim(failure: FirstFailure) -> str:
    return "tied for first" if failure.tied_with else f"{_HEDGES[failure.confidence]}failed first"


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
