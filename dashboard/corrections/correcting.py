"""Validates and saves a correction from the page or the API. Anyone who may see a job may correct it."""

from dashboard.access.scope import Principal
from dashboard.api.errors import Refusal, bad_parameter
from dashboard.models import Token
from diagnosis.corrections.choices import pods_for
from diagnosis.corrections.records import CAUSES, LONGEST_NOTE
from diagnosis.verdict import Correction
from history import corrections
from history.models import Job


def name_of(principal: Principal) -> str:
    return f"token {principal.name}" if isinstance(principal, Token) else principal.get_username()


def correct(principal: Principal, job: Job, *, incident: str, pod: str | None, category: str, note: str) -> Correction:
    found = next((each for each in job.saved.verdict.incidents if each.id == incident), None)
    if found is None:
        raise Refusal(
            409, "The job has no such incident now. New evidence may have regrouped its failures.", "incident"
        )
    named = next((each for each in pods_for(found, job.saved.timeline) if each.name == pod), None)
    if pod is not None and named is None:
        raise bad_parameter("pod", "The job had no pod of this name when the incident began.")
    if category not in CAUSES:
        raise bad_parameter("category", f"Give one of {', '.join(CAUSES)}.")
    if len(note) > LONGEST_NOTE:
        raise bad_parameter("note", f"It may have at most {LONGEST_NOTE} characters.")
    ours = found.diagnosed or found.first_failure
    if (pod, category) == (ours.pod, ours.category):
        instead = "Undo the correction instead." if found.diagnosed else "Change the pod or the category."
        raise Refusal(400, f"That is what firstfault says. {instead}")
    try:
        return corrections.correct(job, found, named, category, note, name_of(principal)).public
    except corrections.TooMany as error:
        raise Refusal(409, str(error)) from None
