"""Tells open pages that something changed. They fetch the change itself over HTTP."""


def connect() -> None:
    from dashboard.live.announcing import announce_after_commit  # models cannot be imported before this is called
    from history.signals import verdict_saved

    verdict_saved.connect(announce_after_commit)
