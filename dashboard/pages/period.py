"""The period control, which Jobs and Fleet share: `since` and `until` in the URL."""

from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.http import QueryDict

from dashboard.filters import MomentField
from dashboard.pages.choice import Choice

AGES = {
    "1h": "Last hour",
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    "90d": "Last 90 days",
    "365d": "Last year",
}


class Period(NamedTuple):
    menu: Choice
    until: str  # as in the URL
    first_day: str  # for the date fields
    last_day: str
    others: list[tuple[str, str]]  # the rest of the query, which choosing dates must keep


def period(query: QueryDict, *, usual: str = "") -> Period:
    """`usual` is the default age, such as 30d, for a URL that gives none. Without it, the default is all time."""
    since, until = query.get("since", ""), query.get("until", "")
    if usual:
        options = {"" if age == usual else age: title for age, title in AGES.items()}
        since = "" if since == usual and not until else since
        if until:  # the default period then ends at `until`, and not now
            options = {"": AGES[usual].removeprefix("Last ") + " before"} | AGES
    else:
        options = {"": "Any time"} | AGES
    options.setdefault(since, f"From {since}")
    others = [
        (key, value) for key, values in query.lists() if key not in ("since", "until", "page") for value in values
    ]
    return Period(Choice("since", "Period", since, list(options.items())), until, _day(since), _day(until), others)


def _day(text: str) -> str:
    try:
        moment = MomentField(required=False).clean(text)
    except ValidationError:  # the page says what is wrong with it
        return ""
    return f"{moment:%Y-%m-%d}" if moment else ""
