"""Grants as people write them: `namespace`, `cluster/namespace`, `cluster/*` or `*`."""

import re
from collections.abc import Iterable

from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import transaction

from dashboard.access.scope import Place
from dashboard.models import ANY, Token

_NAMESPACE = re.compile(r"\*|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_CLUSTER = re.compile(r"\*|[^*\s\0]{1,253}")


def parse(text: str) -> list[Place]:
    """Parses grants separated by spaces or commas. A cluster's name may contain a slash, as EKS names do."""
    places = []
    for word in text.replace(",", " ").split():
        cluster, slash, namespace = word.rpartition("/")
        place = Place(cluster if slash else ANY, namespace)
        if not (_CLUSTER.fullmatch(place.cluster) and _NAMESPACE.fullmatch(place.namespace)):
            raise ValidationError(f"{word!r} is not a grant. Write NAMESPACE, CLUSTER/NAMESPACE, CLUSTER/* or *.")
        places.append(place)
    return places


def add(holder: User | Group | Token, places: Iterable[Place]) -> None:
    for place in places:
        holder.grants.get_or_create(**place._asdict())


@transaction.atomic
def replace(holder: User | Group, places: Iterable[Place]) -> None:
    holder.grants.all().delete()
    add(holder, places)


def as_text(holder: User | Group | Token) -> str:
    return " ".join(str(grant) for grant in holder.grants.all())
