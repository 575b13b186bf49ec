"""A column that holds one value of a Literal, such as a category."""

from typing import TYPE_CHECKING, Any, get_args

from django.db import models

from diagnosis.decoding import FALLBACKS

if TYPE_CHECKING:
    _TextField = models.TextField[str, str]
else:  # Django's class takes no type arguments
    _TextField = models.TextField


class LiteralField(_TextField):
    """A value that a newer firstfault wrote reads as the Literal's stand-in, as it does in stored JSON.

    The database makes the exchange, so that a query that groups by the column gives one row for the stand-in.
    """

    def __init__(self, literal: Any, *, stand_in: str = "", **options: Any) -> None:
        super().__init__(**options)
        self._known = ", ".join(f"'{value}'" for value in ("", *_values(literal)))
        self._stand_in = stand_in or FALLBACKS[literal]

    def select_format(self, compiler: Any, sql: str, params: Any) -> tuple[str, Any]:
        return f"CASE WHEN {sql} NOT IN ({self._known}) THEN '{self._stand_in}' ELSE {sql} END", (*params, *params)

    def deconstruct(self) -> Any:
        """To migrations it is plain text, so a new value needs none."""
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.TextField", arguments, options

    def clone(self) -> Any:
        return models.TextField(**self.deconstruct()[3])


def _values(literal: Any) -> list[str]:
    """Also of a union of Literals."""
    return [literal] if isinstance(literal, str) else [value for part in get_args(literal) for value in _values(part)]
