from datetime import timedelta

import pytest
from django.utils import timezone

from alerts import delivery
from alerts.models import Alert
from tests.alerts.scenes import add_route
from tests.support.slack import Slack


class Clock:
    def __init__(self):
        self.now = timezone.now().replace(microsecond=50_000)  # just past the second that Kubernetes would stamp

    def run(self, seconds):
        """Lets time pass, and sends what falls due as a worker would."""
        end = self.now + timedelta(seconds=seconds)
        while self.now < end:
            first = Alert.objects.filter(status="pending").select_related("route").order_by("due_at").first()
            useful = max(first.due_at, first.route.ready_at) if first else end
            self.now = min(end, max(useful, self.now + timedelta(seconds=1)))
            if first:
                delivery.send_due()


@pytest.fixture
def clock(db, monkeypatch):
    clock = Clock()
    # Field defaults hold the function itself, so it is its source of time that is replaced.
    monkeypatch.setattr(timezone, "datetime", type("datetime", (timezone.datetime,), {"now": lambda tz: clock.now}))
    return clock


@pytest.fixture
def slack():
    with Slack() as server:
        yield server


@pytest.fixture
def route(clock, slack, settings):
    settings.PUBLIC_URL = settings.PUBLIC_ORIGIN = "https://firstfault.test"
    return add_route(slack.webhook())
