"""Narrows a list of jobs. The jobs page and the REST API take the same parameters."""

import re
from datetime import datetime, timedelta
from typing import Any, get_args

import django_filters as filters
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils import timezone
from django_filters.fields import IsoDateTimeField

from diagnosis.categories import CATEGORIES, Blame
from diagnosis.verdict import State
from history.digest import Attention
from history.models import Fact, Job
from history.search import readings

NEEDS_ATTENTION = Attention.RECENTLY_FAILED  # and above
_FEW = 500
_AGE = re.compile(r"(\d{1,4})([mhd])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


class MomentField(IsoDateTimeField):  # type: ignore[misc]
    default_error_messages = {"invalid": "Give a time such as 2026-03-01T14:00Z, or an age such as 90m, 24h or 7d."}

    def to_python(self, value: Any) -> datetime | None:
        if age := _AGE.fullmatch(str(value).strip()):
            return timezone.now() - timedelta(**{_UNITS[age[2]]: int(age[1])})
        moment: datetime | None = super().to_python(value)
        if moment and not 1970 <= moment.year < 9999:  # the extremes overflow on their way to UTC
            raise ValidationError(self.error_messages["invalid"], code="invalid")
        return moment


class MomentFilter(filters.IsoDateTimeFilter):  # type: ignore[misc]
    field_class = MomentField


def any_of(values: Any, help_text: str = "Repeat it for any of several.") -> Any:
    return filters.MultipleChoiceFilter(choices=[(v, v) for v in values], distinct=False, help_text=help_text)


class JobFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter(
        method="search",
        max_length=2000,
        help_text="Part of a job's name, owner, cause, error or run id, or the whole name of any of its pods or nodes.",
    )
    cluster = filters.CharFilter()
    namespace = filters.CharFilter()
    name = filters.CharFilter()
    owner = filters.CharFilter()
    mine = filters.BooleanFilter(method="owned", help_text="Jobs whose owner is your user name or email address.")
    attention = filters.BooleanFilter(
        method="needing_attention", help_text="Jobs that are in trouble now, or failed within a day."
    )
    kind = filters.CharFilter()
    state = any_of(get_args(State))
    category = any_of(CATEGORIES, "The category of the latest incident.")
    blame = any_of(get_args(Blame), "Whose fault the latest incident was.")
    since = MomentFilter(
        method="alive_since", help_text="Jobs still alive at this time or later. An age such as 24h works too."
    )
    until = MomentFilter(field_name="created_at", lookup_expr="lte", help_text="Jobs created up to this time or age.")

    class Meta:
        model = Job
        fields: list[str] = []

    def search(self, jobs: QuerySet[Job], name: str, text: str) -> QuerySet[Job]:
        every_word = Q(id__in=[])
        for words in readings(text):
            every_word |= Q(*(Q(search__contains=word) for word in words))
        text = text.lower()
        pods = Fact.objects.filter(type=Fact.Type.POD, job__isnull=False).values("job")
        found = jobs.filter(every_word | Q(id__in=pods.filter(name=text)) | Q(id__in=pods.filter(node=text)))
        # The search scans every job, and would run twice: for the count and for the page. Reuse a small result.
        ids = list(found.order_by().values_list("id", flat=True)[:_FEW])
        return jobs.filter(id__in=ids) if len(ids) < _FEW else found

    def owned(self, jobs: QuerySet[Job], name: str, wanted: bool) -> QuerySet[Job]:
        user = self.request.user
        known_as = {user.get_username(), getattr(user, "email", "")}
        known_as |= {each.partition("@")[0] for each in known_as}  # a label cannot hold an @
        mine = Q(id=None)
        for each in filter(None, known_as):
            mine |= Q(owner__iexact=each)
        return jobs.filter(mine if wanted else ~mine)

    def needing_attention(self, jobs: QuerySet[Job], name: str, wanted: bool) -> QuerySet[Job]:
        return jobs.filter(attention__gte=NEEDS_ATTENTION) if wanted else jobs.filter(attention__lt=NEEDS_ATTENTION)

    def alive_since(self, jobs: QuerySet[Job], name: str, moment: datetime) -> QuerySet[Job]:
        return jobs.filter(Q(active_at__gte=moment) | Q(ended_at=None, imported=False))
