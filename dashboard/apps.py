from django.apps import AppConfig
from django.conf import settings
from django.utils.module_loading import import_string


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        from alerts import hooks
        from dashboard import live
        from dashboard.pages import links

        # So that a mistake stops the server at startup, instead of breaking job pages later.
        links.parse(settings.LINKS)
        live.connect()
        # Imported lazily, as the API is slow to import and most commands do not need it.
        hooks.job_json = lambda job: import_string("dashboard.api.jobs.detail")(job)
        hooks.notes = lambda job, errors: import_string("dashboard.corrections.notes.on_job")(job, errors)
