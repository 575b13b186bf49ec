"""A column that holds one value of a Literal, such as a category."""

from typing import TYPE_CHECKING, Any, get_args

from django.db import models

from diagnosis.decoding import FALLBACKS

if TYPE_CHECKING:
    _TextField = models.TextField[str, str]
else:  # Django's class takes no type arguments
    _TextField = models.TextField


class LiteralField(_TextField):
    """A value that only a newer release knows is read as the Literal's fallback, as it is in stored JSON.

    The substitution is done in SQL, so grouping by the column gives a single row for the fallback.
    """

    def __init__(self, literal: Any, *, fallback: str = "", **options: Any) -> None:
        super().__init__(**options)
        self._known = ", ".join(f"'{value}'" for value in ("", *_values(literal)))
        self._fallback = fallback or FALLBACKS[literal]

    def select_format(self, compiler: Any, sql: str, params: Any) -> tuple[str, Any]:
        return f"CASE WHEN {sql} NOT IN ({self._known}) THEN '{self._fallback}' ELSE {sql} END", (*params, *params)

    def deconstruct(self) -> Any:
        """Migrations see a plain TextField, so a new value needs no migration."""
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.TextField", arguments, options

    def clone(self) -> Any:
        return models.TextField(**self.deconstruct()[3])


def as_stored(column: str) -> models.Expression:
    """A LiteralField without the substitution, which would keep a GROUP BY from using the order of an index."""
    return models.ExpressionWrapper(models.F(column), output_field=models.TextField())


def _values(literal: Any) -> list[str]:
    """The values of a Literal, or of a union of Literals."""
    return [literal] if isinstance(literal, str) else [value for part in get_args(literal) for value in _values(part)]
