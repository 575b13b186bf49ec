"""Celery's queues. A worker takes from them all, unless it is started with `--queues`."""

DEFAULT = "firstfault"  # small tasks, such as alerts and retention
WATCH = "firstfault.watch"
LOGS = "firstfault.logs"
DIAGNOSE = "firstfault.diagnose"
ALL = (DEFAULT, WATCH, LOGS, DIAGNOSE)
