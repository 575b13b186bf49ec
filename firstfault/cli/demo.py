"""`firstfault demo`: the dashboard with recorded failures, and none of this installation's data or settings."""

import argparse
import os
import tempfile

from firstfault.cli.database import open_database
from firstfault.cli.serve import port

_SETTINGS = ("FIRSTFAULT_", "DATABASE_URL", "REDIS_URL", "SLACK_", "DJANGO_SETTINGS_MODULE")
# These say only by which names the demo may be reached, and how much it prints.
_KEPT = ("FIRSTFAULT_ALLOWED_HOSTS", "FIRSTFAULT_LOG_LEVEL")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=port, default=8000, help="default: %(default)s")


def run(arguments: argparse.Namespace) -> int:
    for name in [name for name in os.environ if name.startswith(_SETTINGS) and name not in _KEPT]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="firstfault-demo-", ignore_cleanup_errors=True) as home:
        os.environ.update(FIRSTFAULT_HOME=home, FIRSTFAULT_DEMO="true", FIRSTFAULT_LISTEN_HOST=arguments.host)
        open_database()
        from firstfault.serving import serve
        from ingest.demo import show

        show.store_history()
        print(f"This is a demo. Watch {show.LIVE.name}-1: it is about to fail.")
        serve(arguments.host, arguments.port, watch=False, extra=show.replay)
    return 0
