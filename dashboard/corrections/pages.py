"""The correction and note forms. Each has its own page with no live updates, which could wipe what was typed."""

from collections import defaultdict

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from dashboard.access import scope
from dashboard.api.errors import Refusal
from dashboard.corrections import correcting, notes
from dashboard.pages.saved import saved
from dashboard.pages.words import BLAMES
from diagnosis.categories import CATEGORIES
from diagnosis.corrections.choices import pods_for
from diagnosis.corrections.records import CAUSES, LONGEST_NOTE, PodRef
from diagnosis.verdict import Incident
from history import corrections

form_page = require_http_methods(["GET", "HEAD", "POST"])


class NoteField(forms.CharField):
    def __init__(self, label: str, help_text: str, *, required: bool) -> None:
        widget = forms.Textarea({"rows": 3})
        super().__init__(label=label, help_text=help_text, required=required, max_length=LONGEST_NOTE, widget=widget)

    def to_python(self, value: object) -> str:
        """Normalises line breaks: a browser counts one as a single character for `maxlength`, but sends two."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


def _causes_by_blame() -> list[tuple[str, list[tuple[str, str]]]]:
    groups = defaultdict(list)
    for category in CAUSES:
        groups[BLAMES[CATEGORIES[category].blame]].append((str(category), CATEGORIES[category].title))
    return list(groups.items())


class CorrectionForm(forms.Form):
    pod = forms.ChoiceField(label="Which pod failed first?", required=False)
    category = forms.ChoiceField(label="Why?", choices=_causes_by_blame)
    note = NoteField("Note", "How you know. Everyone who may see the job will read it, with your name.", required=False)

    def offer(self, pods: list[PodRef]) -> None:
        field = self.fields["pod"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [("", "No single pod"), *((pod.name, pod.name) for pod in pods)]


class NoteForm(forms.Form):
    text = NoteField(
        "Your note",
        "It shows with your name wherever this error comes, Slack included, in every namespace that you may see.",
        required=True,
    )


@form_page
def correct(request: HttpRequest, uid: str) -> HttpResponse:
    job = scope.job_or_404(request.user, uid)
    current = saved(job)
    asked = request.POST.get("incident", "") if request.method == "POST" else request.GET.get("incident")
    if (incident := current.incident(asked)) is None:
        messages.error(request, "This job has no incident to correct.")
        return redirect("job", uid=job.uid)
    form = CorrectionForm(request.POST if request.method == "POST" else None, initial=_initial_values(incident))
    form.offer(pods_for(incident, current.timeline))
    if form.is_valid():
        pod, category, note = (form.cleaned_data[name] for name in ("pod", "category", "note"))
        try:
            correcting.correct(request.user, job, incident=asked or "", pod=pod or None, category=category, note=note)
        except Refusal as refusal:
            form.add_error(None, refusal.body.error.message)
        else:
            messages.success(request, "The verdict is corrected, and the fleet’s figures with it.")
            return redirect(reverse("job", args=[job.uid], query={"incident": incident.id}))
    context = {"job": job, "incident": incident, "ours": incident.diagnosed or incident.first_failure, "form": form}
    context["is_another"] = asked and asked != incident.id
    return render(request, "corrections/correct.html", context, status=400 if form.errors else 200)


def _initial_values(incident: Incident) -> dict[str, str]:
    failure = incident.first_failure
    return {
        "pod": failure.pod or "",
        "category": failure.category if failure.category in CAUSES else "unknown",
        "note": failure.correction.note if failure.correction else "",
    }


@require_POST
def undo(request: HttpRequest, uid: str, key: str) -> HttpResponse:
    job = scope.job_or_404(request.user, uid)
    corrected = {
        correction.id: each.id for each in saved(job).verdict.incidents if (correction := each.first_failure.correction)
    }
    query = {"incident": corrected[key]} if key in corrected else {}
    if corrections.undo(job, key):
        messages.success(request, "The correction is undone.")
    else:
        messages.warning(request, "Someone has already changed or undone that correction.")
    return redirect(reverse("job", args=[job.uid], query=query))


@form_page
def write_note(request: HttpRequest, fingerprint: str) -> HttpResponse:
    error = notes.example(request.user, fingerprint)
    earlier = notes.own(request.user, error).first()
    form = NoteForm(request.POST if request.method == "POST" else None, initial={"text": earlier and earlier.text})
    if form.is_valid():
        try:
            notes.write(request.user, error, form.cleaned_data["text"])
        except Refusal as refusal:
            form.add_error(None, refusal.body.error.message)
        else:
            messages.success(request, "The note is saved.")
            return redirect(_back(request, fingerprint))
    [shown] = notes.across(scope.visible_jobs(request.user), [error])
    removable = set(
        notes.removable(request.user).filter(id__in=[each.id for each in shown]).values_list("id", flat=True)
    )
    context = {
        "error": error,
        "form": form,
        "notes": shown,
        "removable": removable,
        "back": _back(request, fingerprint),
    }
    return render(request, "corrections/note.html", context, status=400 if form.errors else 200)


@require_POST
def remove_note(request: HttpRequest, fingerprint: str, id: int) -> HttpResponse:
    notes.example(request.user, fingerprint)
    if not notes.removable(request.user).filter(id=id).delete()[0]:
        raise Http404
    messages.success(request, "The note is removed.")
    return redirect(_back(request, fingerprint))


def _back(request: HttpRequest, fingerprint: str) -> str:
    """The path to return to: the job that the person came from, or else the error's page."""
    if uid := request.GET.get("job"):
        job = scope.job_or_404(request.user, uid)
        incident = job.incidents.filter(fingerprint=fingerprint).order_by("at").last()
        return reverse("job", args=[job.uid], query={"incident": incident.incident_id} if incident else {})
    return reverse("fleet-error", args=[fingerprint])
