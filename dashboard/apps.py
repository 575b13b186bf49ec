from django.apps import AppConfig
from django.conf import settings


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        from dashboard import live
        from dashboard.pages import links

        links.parse(settings.LINKS)  # so that a mistake stops the server as it starts, and not a job's page at night
        live.connect()
