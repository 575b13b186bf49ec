"""How a verdict is put into words, the same on a page and in a copied summary."""

from diagnosis import categories
from diagnosis.categories import CATEGORIES
from diagnosis.times import duration
from diagnosis.verdict import FirstFailure, Incident
from diagnosis.words import claim, count, listed, nobody, replica_label, with_rank

BLAMES = {blame: words.capitalize() for blame, words in categories.BLAMES.items()}


def headline(failure: FirstFailure, replicas: int) -> tuple[str, str]:
    """The two parts of the headline: who failed, and why. If no pod is named, the cause comes first."""
    replica = replica_label(failure.replica, "Replica") if failure.replica else failure.pod or ""
    name = with_rank(replica, failure.rank, failure.local_rank)
    cause = CATEGORIES[failure.category].title
    if not name:
        return cause, nobody(failure)
    if replicas == 1 and name == replica:
        return f"{name} failed", cause
    return f"{name} {claim(failure)}", cause


def aftermath(incident: Incident) -> list[str]:
    """Sentences on how far the fault spread."""
    failure, sentences = incident.first_failure, []
    if failure.actor and failure.actor not in failure.message:
        sentences.append(f"Removed by {failure.actor}.")
    if failure.same_error_pods > 1:
        sentences.append(f"The same error hit {count(failure.same_error_pods, 'pod')}.")
    elif tied := failure.tied_with:
        sentences.append(f"It cannot be told apart in time from {listed(tied, 3)}.")
    if failed := {each.replica for each in incident.victims}:
        last = max((each.at for each in incident.victims if each.at), default=None)
        lag = (last - failure.at).total_seconds() if last and failure.at else 0
        within = f" within {_nowrap_duration(max(lag, 0.1))}" if lag > 0 and not failure.by_elimination else ""
        sentences.append(f"{count(len(failed), 'other replica' if failure.pod else 'replica')} failed{within}.")
    if stopped := {each.replica for each in incident.torn_down} - failed:
        sentences.append(f"{count(len(stopped), 'replica was', 'replicas were')} torn down afterwards.")
    if incident.recovered_at and incident.began_at and not incident.ended_job:
        sentences.append(
            f"Started again after {_nowrap_duration((incident.recovered_at - incident.began_at).total_seconds())}."
        )
    return sentences


def _nowrap_duration(seconds: float) -> str:
    return duration(seconds).replace(" ", "\N{NO-BREAK SPACE}")
