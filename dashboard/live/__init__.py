"""Tells open pages that something changed. They fetch the change itself over HTTP.

A saved verdict sends a hint through the channel layer (`announcing`). Each web process passes it to the sockets that
follow that job (`topics`), and they send the new version to the browser (`consumer`).
"""


def connect() -> None:
    from dashboard.live.announcing import announce_after_commit  # models cannot be imported before this is called
    from history.signals import verdict_saved

    verdict_saved.connect(announce_after_commit)
