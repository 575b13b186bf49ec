"""The one place that decides who sees what.

Nothing is cached, so a withdrawn grant takes effect at once, even on an open WebSocket.
"""

from collections.abc import Set
from typing import NamedTuple

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Q, QuerySet
from django.http import Http404

from dashboard.models import ANY, Grant, Token
from history.models import Job, JobQuerySet
from ingest import health

Principal = User | AnonymousUser | Token


class Place(NamedTuple):
    """What a grant covers. Either part may be `*`."""

    cluster: str
    namespace: str


EVERYWHERE = Place(ANY, ANY)


def visible_jobs(principal: Principal) -> JobQuerySet:
    return jobs_within(places(principal))


def jobs_within(allowed_places: Set[Place]) -> JobQuerySet:
    jobs = Job.objects.diagnosed()
    if EVERYWHERE in allowed_places:
        return jobs
    allowed = Q(cluster__in=[place.cluster for place in allowed_places if place.namespace == ANY])
    for cluster in {place.cluster for place in allowed_places}:
        namespaces = Q(namespace__in=[place.namespace for place in allowed_places if place.cluster == cluster])
        allowed |= namespaces if cluster == ANY else namespaces & Q(cluster=cluster)
    return jobs.filter(allowed)


def job_or_404(principal: Principal, uid: str) -> Job:
    """A job that the principal may not see is a 404, like a missing one. A watched job wins over its imported copy."""
    job = None if "\0" in uid else visible_jobs(principal).filter(uid=uid).order_by("imported", "-id").first()
    if job is None:
        raise Http404("No job that you may see has this UID.")
    return job


def visible_clusters(principal: Principal) -> list[health.ClusterHealth]:
    return clusters_within(places(principal))


def clusters_within(allowed_places: Set[Place]) -> list[health.ClusterHealth]:
    """The health of the watches that cover these places, with other people's namespaces removed."""
    found = []
    for watch in health.clusters():
        granted = {place.namespace for place in allowed_places if place.cluster in (ANY, watch.cluster)}
        shared = [namespace for namespace in watch.namespaces if namespace in granted]
        if ANY in granted:
            found.append(watch)
        elif shared or (granted and not watch.namespaces):
            streams = [stream for stream in watch.streams if stream.namespace in ("", *granted)]
            found.append(watch._replace(namespaces=shared, streams=streams))
    return found


def is_admin(principal: Principal) -> bool:
    """A token is never an administrator."""
    if isinstance(principal, Token) or not principal.is_authenticated:
        return False
    return User.objects.filter(id=principal.pk, is_active=True, is_superuser=True).exists()


def reads_as_admin(principal: Principal) -> bool:
    """True for an administrator, and for an unlimited token that is an administrator's or has no owner."""
    if not isinstance(principal, Token):
        return is_admin(principal)
    return EVERYWHERE in places(principal) and (principal.owner is None or is_admin(principal.owner))


def places(principal: Principal) -> set[Place]:
    """The places that a principal may see. A person's token is limited to what its owner may see."""
    if not isinstance(principal, Token):
        return _of_user(principal.pk) if isinstance(principal, User) else set()
    token = Token.objects.filter(id=principal.id).first()
    if token is None or token.status != "active":
        return set()
    own = _of_grants(token.grants.all())
    return own if token.owner_id is None else _common(own, _of_user(token.owner_id))


def _of_user(user_id: int) -> set[Place]:
    account = User.objects.filter(pk=user_id, is_active=True).values_list("is_superuser", "identity__groups").first()
    if account is None:
        return set()
    admin, provider_groups = account
    if admin:
        return {EVERYWHERE}
    held = Q(user=user_id) | Q(group__user=user_id) | Q(group__name__in=provider_groups or [])
    return _of_grants(Grant.objects.filter(held))


def _of_grants(grants: QuerySet[Grant]) -> set[Place]:
    return {Place(*row) for row in grants.values_list("cluster", "namespace")}


def _common(ours: set[Place], theirs: set[Place]) -> set[Place]:
    """The intersection of two sets of places, where `*` matches anything."""
    return {
        Place(*(a if b == ANY else b for a, b in zip(one, other, strict=True)))
        for one in ours
        for other in theirs
        if all(a == b or ANY in (a, b) for a, b in zip(one, other, strict=True))
    }
