"""`firstfault demo`: the dashboard with recorded and made-up jobs, and none of this installation's data or settings."""

import argparse
import os
import tempfile
import time
from functools import partial

from firstfault.cli.database import open_database
from firstfault.cli.serve import port

_SETTINGS = ("FIRSTFAULT_", "DATABASE_URL", "REDIS_URL", "SLACK_", "DJANGO_SETTINGS_MODULE")
# These are safe to keep: they only set the host names that the demo answers to, and how much it prints.
_KEPT = ("FIRSTFAULT_ALLOWED_HOSTS", "FIRSTFAULT_LOG_LEVEL")
_WELCOME = """\
This is a demo. Some jobs were recorded on a test cluster, and the rest are made up: each job's page says which.
  chat-sft-1       is about to fail (recorded)
  base-70b         lost a GPU, which fell off the bus (made up)
  captioner-wq9z2  has a rank's traceback, and what changed since its last good run (made up)
  moe-16b          is training, and has slowed down (made up)
Four weeks of made-up history are being added, for the Outbreaks and Fleet pages."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=port, default=8000, help="the port to listen on (default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    for name in [name for name in os.environ if name.startswith(_SETTINGS) and name not in _KEPT]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="firstfault-demo-", ignore_cleanup_errors=True) as home:
        os.environ.update(FIRSTFAULT_HOME=home, FIRSTFAULT_DEMO="true", FIRSTFAULT_LISTEN_HOST=arguments.host)
        open_database()
        from firstfault.serving import serve
        from ingest.demo import show

        show.store_recordings()
        simulation = show.Simulation(time.time())
        simulation.store_featured()
        print(_WELCOME)
        serve(arguments.host, arguments.port, watch=False, extra=partial(show.run, simulation))
    return 0
