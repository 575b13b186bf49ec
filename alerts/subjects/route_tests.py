"""The message behind a route's test button."""

from alerts import blocks
from alerts.blocks import Message
from alerts.models import Kind
from alerts.notification import Notification


class RouteTestNotification(Notification):
    KINDS = (Kind.TEST,)

    def message(self) -> Message:
        works = blocks.prose(f"The route “{self.alert.route.name}” works: its alerts will arrive here.")
        return Message("A test from firstfault", "", [works, *blocks.page_link("Open firstfault", "jobs")])

    def is_over(self) -> bool:
        return True
