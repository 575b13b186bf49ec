"""Marking a node repaired. It changes what every team is told to avoid, so it is for administrators."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from dashboard.access import scope
from dashboard.access.admins import admin_required
from dashboard.api.errors import Refusal, bad_parameter
from dashboard.models import ANY, Token
from diagnosis.fleet.labels import is_node_name
from history.fleet import nodes
from history.fleet.models import Node, NodeUsage, Repair, Strike

LONGEST_NOTE = 200


class RepairForm(forms.Form):
    cluster = forms.CharField(required=False, help_text="Needed if several clusters have a node of this name.")
    note = forms.CharField(required=False, max_length=LONGEST_NOTE, help_text="What was done.")


def may_mark(principal: scope.Principal) -> bool:
    if isinstance(principal, Token):
        return principal.marks_repaired and (principal.owner is None or scope.is_admin(principal.owner))
    return scope.is_admin(principal)


def mark(principal: scope.Principal, name: str, cluster: str, note: str) -> Repair:
    whole = {place.cluster for place in scope.places(principal) if place.namespace == ANY}
    found = sorted(each for each in _clusters_with(name) if {each, ANY} & whole and cluster in ("", each))
    if not found:
        raise Http404("No cluster that you may see in full has a node of this name.")
    if len(found) > 1:
        raise bad_parameter("cluster", f"Several have a node of this name. Give one of {', '.join(found)}.")
    by = f"token {principal.name}" if isinstance(principal, Token) else principal.get_username()
    return nodes.mark_repaired(found[0], name, by, " ".join(note.split()))


@admin_required
@require_POST
def mark_on_page(request: HttpRequest, node: str) -> HttpResponse:
    form, query = RepairForm(request.POST), {}
    try:
        if not form.is_valid():
            name = next(iter(form.errors))
            raise bad_parameter(name, " ".join(map(str, form.errors[name])))
        query["cluster"] = mark(request.user, node, **form.cleaned_data).cluster
        messages.success(request, f"{node} is marked repaired, and its record starts afresh.")
    except Refusal as refusal:
        messages.error(request, f"It was not marked. {refusal.body.error.message}")
    return redirect(reverse("fleet-node", args=[node], query=query))


def _clusters_with(name: str) -> set[str]:
    if not is_node_name(name):
        return set()
    ran = (
        model.objects.filter(node=name).values_list("job__cluster", flat=True).distinct()
        for model in (NodeUsage, Strike)
    )
    return set(Node.objects.filter(name=name).values_list("cluster", flat=True)).union(*ran)
