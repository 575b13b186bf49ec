"""How a verdict is put into words, the same on a page and in a copied summary."""

from alerts.words import claim, count
from diagnosis import categories
from diagnosis.categories import CATEGORIES
from diagnosis.times import duration
from diagnosis.verdict import FirstFailure, Incident

BLAMES = {blame: words.capitalize() for blame, words in categories.BLAMES.items()}
ROLES = {
    "cause": "also failed by itself",
    "victim": "victim",
    "unexplained": "unexplained",
    "torn_down": "torn down",
}


def headline(failure: FirstFailure, replicas: int) -> tuple[str, str]:
    """The answer, and what qualifies it. It never claims more than the verdict does."""
    name, cause = failure.replica or failure.pod, CATEGORIES[failure.category].title
    if not name:
        return cause, "No pod can be named" if failure.blame == "open" else "No single pod is at fault"
    if replicas == 1:
        return f"{name} failed", cause
    return f"{name} {claim(failure)}", cause


def aftermath(incident: Incident) -> list[str]:
    """Sentences on how far the fault spread."""
    failure, said = incident.first_failure, []
    if failure.actor and failure.actor not in failure.message:
        said.append(f"Removed by {failure.actor}.")
    if failure.same_error_pods > 1:
        said.append(f"The same error hit {count(failure.same_error_pods, 'pod')}, so it is no one node’s fault.")
    elif tied := failure.tied_with:
        others = ", ".join(tied[:3]) + (f" and {len(tied) - 3:,} more" if len(tied) > 3 else "")
        said.append(f"It cannot be told apart in time from {others}.")
    if failed := {each.replica for each in incident.victims}:
        last = max((each.at for each in incident.victims if each.at), default=None)
        lag = (last - failure.at).total_seconds() if last and failure.at else 0
        within = f" within {_unbroken(max(lag, 0.1))}" if lag > 0 and not failure.by_elimination else ""
        said.append(f"{count(len(failed), 'other replica' if failure.pod else 'replica')} failed{within}.")
    if stopped := {each.replica for each in incident.torn_down} - failed:
        said.append(f"{count(len(stopped), 'replica was', 'replicas were')} torn down afterwards.")
    if incident.recovered_at and incident.began_at and not incident.ended_job:
        said.append(f"Started again after {_unbroken((incident.recovered_at - incident.began_at).total_seconds())}.")
    return said


def _unbroken(seconds: float) -> str:
    return duration(seconds).replace(" ", "\N{NO-BREAK SPACE}")
