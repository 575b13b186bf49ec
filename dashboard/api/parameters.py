"""The query parameters of each route. A filter that is mistyped or empty must never quietly match everything."""

from typing import Any, get_args

import django_filters as filters
from django import forms
from django.http import QueryDict

from alerts.models import Alert, Kind
from dashboard.api.errors import bad_parameter
from dashboard.filters import JobFilter, MomentFilter, any_of
from diagnosis.categories import CATEGORIES, Blame

PAGE_SIZE, LARGEST_PAGE = 50, 200


class Paging(forms.Form):
    limit = forms.IntegerField(
        required=False, min_value=1, max_value=LARGEST_PAGE, help_text=f"Results per page; {PAGE_SIZE} by default."
    )
    cursor = forms.CharField(
        required=False, max_length=1000, help_text="The cursor from the previous page's `next` URL."
    )


class Jobs(JobFilter):
    run_id = filters.CharFilter(help_text="Only the attempts of this run.")
    updated_since = MomentFilter(
        field_name="updated_at",
        lookup_expr="gte",
        help_text="Jobs that changed since this time, or within an age such as 24h.",
    )


class Runs(filters.FilterSet):  # type: ignore[misc]
    cluster = filters.CharFilter()
    namespace = filters.CharFilter()


class Incidents(filters.FilterSet):  # type: ignore[misc]
    cluster = filters.CharFilter(field_name="job__cluster")
    namespace = filters.CharFilter(field_name="job__namespace")
    category = any_of(CATEGORIES)
    blame = any_of(get_args(Blame))
    actor = filters.CharFilter(help_text="Who removed the pod.")
    node = filters.CharFilter()
    fingerprint = filters.CharFilter(help_text="Only the incidents whose error has this fingerprint.")
    corrected = filters.BooleanFilter(method="_corrected", help_text="Whether a person has corrected it.")
    since = MomentFilter(field_name="at", lookup_expr="gte", help_text="A time, or an age such as 24h.")
    until = MomentFilter(field_name="at", lookup_expr="lte", help_text="A time, or an age such as 24h.")

    def _corrected(self, incidents: Any, name: str, wanted: bool) -> Any:
        return incidents.exclude(corrected_by="") if wanted else incidents.filter(corrected_by="")


class Logs(filters.FilterSet):  # type: ignore[misc]
    pod = filters.CharFilter()
    pod_uid = filters.CharFilter()
    container = filters.CharFilter()


class LogText(forms.Form):
    rank = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=999_999_999,
        help_text="Only this rank's lines. Each is prefixed with its line number in the whole log and a colon.",
    )


class Deliveries(filters.FilterSet):  # type: ignore[misc]
    kind = any_of(Kind.values)
    status = any_of(Alert.Status.values)


class NewDocument(forms.Form):
    name = forms.RegexField(
        r"^[A-Za-z0-9][A-Za-z0-9._-]*$",
        required=False,
        max_length=200,
        help_text="The file's name, such as error.pb or error.json. Without it, the format is detected.",
    )
    pod = forms.RegexField(
        r"^[a-z0-9][a-z0-9.-]*$", required=False, max_length=253, help_text="The name of the pod that wrote it."
    )


def read(query: QueryDict, fields: dict[str, forms.Field]) -> dict[str, Any]:
    """Validates a query. Unlike Django's forms, it refuses unknown names, repeats, empty values and bad booleans."""
    values = {}
    for name, given in query.lists():
        if (field := fields.get(name)) is None:
            raise bad_parameter(name, f"There is no such parameter. This route takes {', '.join(fields) or 'none'}.")
        several = isinstance(field, forms.MultipleChoiceField)
        if len(given) > 1 and not several:
            raise bad_parameter(name, "Give it only once.")
        if not all(value.strip() for value in given):
            raise bad_parameter(name, "It is empty.")
        if isinstance(field, forms.NullBooleanField) and given[0] not in ("true", "false"):
            raise bad_parameter(name, "Give true or false.")
        try:
            values[name] = field.clean(given if several else given[0])
        except forms.ValidationError as error:
            raise bad_parameter(name, " ".join(error.messages) + _choices(field)) from None
    return values


def _choices(field: forms.Field) -> str:
    choices = [value for value, _ in getattr(field, "choices", [])]
    return f" They are {', '.join(choices)}." if choices else ""
