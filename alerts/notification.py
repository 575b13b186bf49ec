"""The base class for what an alert says. Each subject, such as a job or a node, has a subclass in `alerts.subjects`.

An alert's row records only that something happened. When it is due, the subject's class looks up the current state,
decides whether the alert still applies, and composes the message.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime
from typing import Any, ClassVar, NamedTuple, Self

from alerts.blocks import Message
from alerts.models import Alert, Kind, Route
from diagnosis.categories import Blame, Category
from diagnosis.verdict import Confidence


class Cause(NamedTuple):
    """The values that a route's filters test. A field is None if the subject has no such value."""

    blame: Blame
    category: Category | None = None
    confidence: Confidence | None = None
    gpus: int | None = None


class PastAlert(NamedTuple):
    """A past event that would have raised an alert, for a route's preview."""

    at: datetime
    kind: Kind
    subject: str
    about: str  # the subject's name, for display
    path: str  # of the subject's dashboard page
    cause: Cause | None
    replaces: frozenset[str] = frozenset()  # subjects whose later alerts of the same category this one replaces


class Notification(ABC):
    """What one message says of one subject."""

    KINDS: ClassVar[tuple[Kind, ...]]  # the kinds of alert that this class handles

    def __init__(self, alert: Alert, history: list[Alert], now: datetime) -> None:
        """`history` has the alerts on this subject that the route has already received, the newest first."""
        self.alert, self.history, self.now = alert, history, now
        self.alerts = [alert]  # triage adds the other alerts that this message covers

    @property
    def kind(self) -> Kind:
        return Kind(self.alert.kind)

    @abstractmethod
    def message(self) -> Message: ...

    def why_obsolete(self) -> str:
        """Why the alert no longer applies, for the delivery log. Returns "" if it should still be sent."""
        return ""

    def cause(self) -> Cause | None:
        """What routes filter by. None passes every filter on blame, category, confidence and GPUs."""
        return None

    def data(self) -> dict[str, Any]:
        """The subject as fields of a JSON webhook's body."""
        return {}

    def is_over(self) -> bool:
        """Whether the page that this alert opened can be resolved, although no all-clear alert was raised."""
        return bool(self.why_obsolete())

    def resolves(self) -> bool:
        """Whether this message is an all-clear for the earlier ones."""
        return self.kind.is_all_clear

    def has_no_warning_to_clear(self) -> bool:
        """Whether an all-clear is needless, because the route got no warning or has had its all-clear already."""
        last = next((alert for alert in self.history if alert.status == Alert.Status.SENT), None)
        return last is None or last.resolves or last.kind == self.kind

    def awaits_evidence(self) -> bool:
        """Whether to postpone the message because its cause may still change."""
        return False

    def is_repeat(self) -> bool:
        """Whether the route has already received this kind of alert. Triage spaces repeats out."""
        return any(alert.kind == self.kind for alert in self.history)

    def record(self, alert: Alert) -> None:  # noqa: B027
        """Stores on one of `self.alerts` what the message says, just before it is sent."""

    def digest_group(self, alike: list[Self]) -> list[Self]:
        """Chooses the notifications for this message, this one included, from the ready ones of the same class."""
        return [self]

    @classmethod
    def digest(cls, several: list[Self]) -> Message:
        """One message for several notifications. Needed only if `digest_group` can return more than one."""
        raise NotImplementedError

    @classmethod
    def past(cls, route: Route, since: datetime) -> Iterable[PastAlert]:
        """Past events in the route's clusters, namespaces and labels. The preview applies the other filters."""
        return ()
