"""A failure is deleted with its job, and an outbreak after its last failure."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from history.outbreaks.models import Failure, Outbreak


def expired_outbreaks(cutoff: datetime) -> QuerySet[Outbreak]:
    has_failures = Exists(Failure.objects.filter(outbreak=OuterRef("id")))
    return Outbreak.objects.filter(~has_failures, noticed_at__lt=cutoff)
