"""`firstfault serve`."""

import argparse
import os
from pathlib import Path

from firstfault.cli import CommandError, main
from firstfault.cli.database import open_database


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kubeconfig", metavar="FILE", help="default: KUBECONFIG, ~/.kube/config, or this pod's account"
    )
    parser.add_argument("--context", help="default: the current one")
    parser.add_argument("-n", "--namespace", action="append", default=[], help="may be repeated; default: all")
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=port, default=8000, help="default: %(default)s")
    parser.add_argument("--web-only", action="store_true", help="do not watch: workers run elsewhere")
    parser.add_argument("--or-demo", action="store_true", help="run the demo if there is no kubeconfig")


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


def run(arguments: argparse.Namespace) -> int:
    chosen = {
        "KUBECONFIG": arguments.kubeconfig and str(Path(arguments.kubeconfig).expanduser().absolute()),
        "FIRSTFAULT_CONTEXT": arguments.context,
        "FIRSTFAULT_NAMESPACES": " ".join(arguments.namespace),
    }
    listed = os.environ.get("FIRSTFAULT_CLUSTERS") or os.environ.get("FIRSTFAULT_CLUSTERS_FILE")
    if listed and (arguments.context or arguments.namespace):
        raise CommandError("FIRSTFAULT_CLUSTERS is set: give contexts and namespaces there, not as flags.")
    if arguments.or_demo and not (listed or any(chosen.values()) or _has_cluster()):
        print("There is no kubeconfig, so this is `firstfault demo`.", flush=True)
        return main(["demo", "--host", arguments.host, "--port", str(arguments.port)])

    # Settings, and the Celery processes that we start, read the environment.
    for name, value in (chosen | {"FIRSTFAULT_LISTEN_HOST": arguments.host}).items():
        if value:
            os.environ[name] = value
            os.environ.pop(f"{name}_FILE", None)
    open_database()
    from firstfault.serving import serve

    serve(arguments.host, arguments.port, watch=not arguments.web_only)
    return 0


def _has_cluster() -> bool:
    from ingest.cluster import credentials

    return credentials.exist()
