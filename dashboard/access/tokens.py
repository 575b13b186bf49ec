"""Making, checking and revoking API tokens. Only a token's hash is stored."""

import secrets
from collections.abc import Sequence
from datetime import timedelta
from hashlib import sha256

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from dashboard.access import grants
from dashboard.access.scope import EVERYWHERE, Place
from dashboard.models import Token

PREFIX = "fft_"  # lets secret scanners recognise a token
MAX_DAYS = 3650
USE_NOTED_EVERY = timedelta(minutes=5)


@transaction.atomic
def create(
    name: str,
    *,
    owner: User | None = None,
    places: Sequence[Place] = (),
    days: int | None = None,
    posts_documents: bool = False,
    marks_repaired: bool = False,
    corrects: bool = False,
    submission: str | None = None,
) -> str:
    """Creates a token and returns its secret. With no places, it may read everything that its owner may.

    A token with no owner and no places reads everything. Raises IntegrityError if `submission` was used before.
    """
    secret = PREFIX + secrets.token_hex(24)
    token = Token.objects.create(
        name=name,
        owner=owner,
        digest=_digest(secret),
        hint=secret[: len(PREFIX) + 6],
        posts_documents=posts_documents,
        marks_repaired=marks_repaired,
        corrects=corrects,
        submission=submission,
        expires_at=None if days is None else timezone.now() + timedelta(days=days),
    )
    grants.add(token, places or [EVERYWHERE])
    return secret


def find(secret: str) -> Token | None:
    """The token with this secret, unless it is revoked or expired or its owner is disabled."""
    token = Token.objects.filter(Q(owner=None) | Q(owner__is_active=True), digest=_digest(secret)).first()
    if token is None or token.status != "active":
        return None
    now = timezone.now()
    if token.used_at is None or now - token.used_at > USE_NOTED_EVERY:
        Token.objects.filter(id=token.id).update(used_at=now)
    return token


def revoke(token: Token) -> None:
    Token.objects.filter(id=token.id, revoked_at=None).update(revoked_at=timezone.now())


def _digest(secret: str) -> str:
    # 192 random bits cannot be guessed, so a slow hash would add nothing.
    return sha256(secret.encode(errors="replace")).hexdigest()
