"""The base class for what an alert says. Each subject, such as a job or a node, has a subclass in `alerts.subjects`.

An alert's row says only that something may be worth telling. When it falls due, its subject's class looks up how
things stand now, says whether that is still worth telling, and puts it into words.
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
    """What a route's filters ask of an alert. None is for what the subject does not have."""

    blame: Blame
    category: Category | None = None
    confidence: Confidence | None = None
    gpus: int | None = None


class PastAlert(NamedTuple):
    """Something that called for an alert, for a route's preview."""

    at: datetime
    kind: Kind
    subject: str
    about: str
    path: str  # of its page
    cause: Cause | None
    replaces: frozenset[str] = frozenset()  # the subjects whose alerts of the same category it stands for, from then on


class Notification(ABC):
    """What one message says of one subject."""

    KINDS: ClassVar[tuple[Kind, ...]]  # the kinds of alert that this class tells

    def __init__(self, alert: Alert, history: list[Alert], now: datetime) -> None:
        """`history` has what the route was told of this subject, the newest first."""
        self.alert, self.history, self.now = alert, history, now
        self.alerts = [alert]  # triage adds those that the same message tells

    @property
    def kind(self) -> Kind:
        return Kind(self.alert.kind)

    @abstractmethod
    def message(self) -> Message: ...

    def why_moot(self) -> str:
        """Why it is no longer worth telling, for the delivery log. Empty if it still is."""
        return ""

    def cause(self) -> Cause | None:
        """None passes every filter on blame, category, confidence and GPUs."""
        return None

    def data(self) -> dict[str, Any]:
        """The subject as fields of a JSON webhook's body."""
        return {}

    def is_over(self) -> bool:
        """Whether a page that this alert opened can be resolved, though no alert has said so."""
        return bool(self.why_moot())

    def resolves(self) -> bool:
        """Whether this message ends what earlier ones began."""
        return self.kind.is_all_clear

    def has_nothing_to_take_back(self) -> bool:
        last = next((alert for alert in self.history if alert.status == Alert.Status.SENT), None)
        return last is None or last.resolves or last.kind == self.kind

    def awaits_evidence(self) -> bool:
        return False

    def is_repeat(self) -> bool:
        """A repeat in a streak of messages is held back."""
        return any(alert.kind == self.kind for alert in self.history)

    def record(self, alert: Alert) -> None:  # noqa: B027
        """Notes on one of `alerts` what is about to be said."""

    def company(self, alike: list[Self]) -> list[Self]:
        """Which of those that are ready, this one among them, share its message."""
        return [self]

    @classmethod
    def digest(cls, several: list[Self]) -> Message:
        """Needed only where `company` gives more than one."""
        raise NotImplementedError

    @classmethod
    def past(cls, route: Route, since: datetime) -> Iterable[PastAlert]:
        """Within the route's clusters, namespaces and labels. The preview applies its other filters."""
        return ()
