"""Which alerts a route gets. The dashboard and FIRSTFAULT_ROUTES both check their filters with the form here."""

import re
from collections.abc import Iterable
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any

from django import forms
from django.db.models import Q, QuerySet

from alerts.models import CHOOSABLE, FOLLOW_UPS, Kind, Route
from alerts.notification import Cause
from diagnosis.categories import BLAMES, CATEGORIES
from history.models import Job

CONFIDENCES = ("low", "medium", "high")
SEVERITIES = ("info", "warning", "critical")

_LABEL = re.compile(r"([\w./-]+)=([^\s=,]*)", re.A)


def matches_kind(route: Route, kind: Kind) -> bool:
    if kind == Kind.WEEKLY_SUMMARY:
        return route.weekly_summary
    if kind in CHOOSABLE and route.kinds and kind not in route.kinds:
        return False
    return kind in FOLLOW_UPS or _reaches(kind.severity, route.min_severity, SEVERITIES)


def matches_scope(route: Route, cluster: str, job: Job | None) -> bool:
    """Applies the cluster, namespace and label filters. An alert with no job is filtered by its cluster alone."""
    return _matches(cluster, route.clusters) and (
        job is None or (_matches(job.namespace, route.namespaces) and _has_labels(route, job.labels))
    )


def rejecting_filter(route: Route, cause: Cause | None) -> str:
    """The name of the filter that rejects an alert with this cause, or "" if it passes them all."""
    if cause is None:
        return ""
    passed = {
        "blame": not route.blame or cause.blame in route.blame,
        "category": not route.category or cause.category in route.category,
        "confidence": cause.confidence is None or _reaches(cause.confidence, route.min_confidence, CONFIDENCES),
        "GPUs": cause.gpus is None or cause.gpus >= route.min_gpus,
    }
    return next((name for name, is_passed in passed.items() if not is_passed), "")


def jobs_of(route: Route, since: datetime) -> QuerySet[Job]:
    """The watched jobs in the route's clusters and namespaces, with its labels, that had not ended by `since`."""
    jobs = Job.objects.diagnosed().filter(Q(ended_at=None) | Q(ended_at__gte=since), imported=False)
    for column, patterns in (("cluster", route.clusters), ("namespace", route.namespaces)):
        if patterns:
            names = jobs.order_by().values_list(column, flat=True).distinct()
            jobs = jobs.filter(**{f"{column}__in": [name for name in names if _matches(name, patterns)]})
    if route.labels:
        jobs = jobs.filter(id__in=[id for id, labels in jobs.values_list("id", "labels") if _has_labels(route, labels)])
    return jobs


def _matches(name: str, patterns: list[str]) -> bool:
    return not patterns or any(fnmatchcase(name, pattern) for pattern in patterns)


def _has_labels(route: Route, labels: dict[str, str]) -> bool:
    return all(key in labels and _matches(labels[key], [value]) for key, value in route.labels.items())


def _reaches(value: str, least: str, order: tuple[str, ...]) -> bool:
    return least not in order or order.index(value) >= order.index(least)


def _text(help_text: str, placeholder: str) -> forms.CharField:
    widget = forms.TextInput({"placeholder": placeholder})
    return forms.CharField(required=False, max_length=2000, help_text=help_text, widget=widget)


def _not_among(values: Iterable[str]) -> dict[str, Any]:
    return {"invalid_choice": f"“%(value)s” is not one of {', '.join(values)}."}


def _any_of(label: str, choices: dict[Any, str], help_text: str = "") -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label=label, choices=choices, required=False, help_text=help_text, widget=forms.CheckboxSelectMultiple,
        error_messages=_not_among(choices),
    )  # fmt: skip


def _at_least(label: str, order: tuple[str, ...], help_text: str) -> forms.ChoiceField:
    choices = {"": "Any", order[1]: f"{order[1].capitalize()} or {order[2]}", order[2]: order[2].capitalize()}
    return forms.ChoiceField(
        label=label, choices=choices, required=False, help_text=help_text, error_messages=_not_among(order[1:])
    )


def _words(text: str) -> list[str]:
    words = list(dict.fromkeys(text.replace(",", " ").split()))
    if text and not words:  # it would act as an empty filter, which matches everything
        raise forms.ValidationError("This names nothing. Name something, or leave the field empty.")
    return words


class FilterForm(forms.Form):
    """Validates a route's filters. The keys of `cleaned_data` are columns of `Route`."""

    clusters = _text("Any of these. * matches anything.", "All")
    namespaces = _text("Any of these, such as research, team-*.", "All")
    labels = _text("All of these, on the job itself: team=vision, tier=*.", "Any")
    kinds = _any_of("Alert on", {kind.value: kind.label for kind in CHOOSABLE})
    blame = _any_of("Whose fault", {key: text.capitalize() for key, text in BLAMES.items()}, "None ticked means any.")
    category = _any_of("Category", {key: each.title for key, each in CATEGORIES.items()}, "None ticked means any.")
    min_confidence = _at_least("Confidence", CONFIDENCES, "Of the verdict, once it has settled.")
    min_severity = _at_least(
        "Severity", SEVERITIES, "A failed or stuck job is critical. One that retries is a warning."
    )
    min_gpus = forms.IntegerField(
        label="GPUs held, at least", required=False, min_value=0, max_value=10**6,
        widget=forms.NumberInput({"placeholder": "Any"}),
    )  # fmt: skip
    weekly_summary = forms.BooleanField(label="Send a weekly summary, on Mondays", required=False)

    @staticmethod
    def initial_of(route: Route) -> dict[str, Any]:
        return {name: getattr(route, name) for name in FilterForm.base_fields} | {
            "clusters": ", ".join(route.clusters),
            "namespaces": ", ".join(route.namespaces),
            "labels": ", ".join(f"{key}={value}" for key, value in route.labels.items()),
            "kinds": route.kinds or CHOOSABLE,
            "min_gpus": route.min_gpus or None,
        }

    def clean_clusters(self) -> list[str]:
        return _words(self.cleaned_data["clusters"])

    def clean_namespaces(self) -> list[str]:
        names = _words(self.cleaned_data["namespaces"])
        for name in names:
            if not re.fullmatch(r"[a-z0-9*-]+", name):
                raise forms.ValidationError(f"“{name}” can match no namespace. Use lower case, digits, - and *.")
        return names

    def clean_labels(self) -> dict[str, str]:
        labels: dict[str, str] = {}
        for word in _words(re.sub(r"\s*=\s*", "=", self.cleaned_data["labels"])):
            if not (match := _LABEL.fullmatch(word)):
                raise forms.ValidationError(f"“{word}” is not like key=value.")
            if match[1] in labels:
                raise forms.ValidationError(f"No job has two values for {match[1]}. Use * or a second route.")
            labels[match[1]] = match[2]
        return labels

    def clean_min_gpus(self) -> int:
        return self.cleaned_data["min_gpus"] or 0

    def clean(self) -> None:
        values = self.cleaned_data
        if (kinds := values.get("kinds")) == [] and not values.get("weekly_summary"):
            self.add_error("kinds", "Choose at least one kind of alert.")
        elif kinds is not None:  # "all kinds" is stored as no filter, so that kinds added later match too
            values["kinds"] = [] if set(kinds) == set(CHOOSABLE) else kinds or [Kind.WEEKLY_SUMMARY.value]
        blame, category = values.get("blame"), values.get("category")
        if blame and category and not any(CATEGORIES[each].blame in blame for each in category):
            self.add_error("category", "None of these categories has that blame, so the route would match nothing.")
