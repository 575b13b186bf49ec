from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "alerts"

    def ready(self) -> None:
        from alerts import outbox
        from history.signals import verdict_saved

        verdict_saved.connect(outbox.on_verdict)
