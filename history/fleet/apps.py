from django.apps import AppConfig


class FleetConfig(AppConfig):
    name = "history.fleet"

    def ready(self) -> None:
        from history.fleet import writing
        from history.signals import verdict_saved

        verdict_saved.connect(writing.on_verdict)
