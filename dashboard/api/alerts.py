"""A job's alerts, and whether it is muted. Only administrators may see alert routes, so none is named here."""

from datetime import datetime
from typing import Any

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from alerts import models, outbox
from dashboard.api.endpoint import Endpoint

MOST = 200


class Alert(Struct, kw_only=True):
    """One alert to one route. `status` is pending, sent, merged (into another alert's message), dropped or failed."""

    id: int
    kind: str
    status: str
    incident: str | None
    raised_at: datetime
    closed_at: datetime | None
    attempts: int
    note: str


class Mute(Struct):
    by: str
    at: datetime


class Alerts(Struct):
    """A job's mute, if any, and its latest 200 alerts, the newest first."""

    mute: Mute | None
    alerts: list[Alert]


def fields(row: models.Alert) -> dict[str, Any]:
    columns = ("id", "kind", "status", "raised_at", "closed_at", "attempts", "note")
    return {name: getattr(row, name) for name in columns} | {"incident": row.incident_id or None}


class JobAlerts(Endpoint):
    returns = Alerts

    def get(self, request: Request, uid: str) -> Response:
        """Get a job's alerts, and whether it is muted."""
        job = self.job()
        mute = models.Mute.objects.filter(subject=models.subject_of(job)).first()
        alerts = [Alert(**fields(row)) for row in outbox.log().filter(job=job).order_by("-id")[:MOST]]
        return Response(Alerts(Mute(mute.by, mute.at) if mute else None, alerts))
