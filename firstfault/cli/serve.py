"""`firstfault serve`: watches the clusters and serves the dashboard."""

import argparse

from firstfault.cli import clusters, main
from firstfault.cli.database import open_database


def add_arguments(parser: argparse.ArgumentParser) -> None:
    clusters.add_arguments(parser)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=port, default=8000, help="the port to listen on (default: %(default)s)")
    parser.add_argument(
        "--web-only", action="store_true", help="serve the dashboard without watching, as when workers run elsewhere"
    )
    parser.add_argument("--or-demo", action="store_true", help="run the demo if there is no kubeconfig")


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


def run(arguments: argparse.Namespace) -> int:
    chosen = clusters.choose(arguments)
    if arguments.or_demo and not (chosen or _has_cluster()):
        print("There is no kubeconfig, so this is `firstfault demo`.", flush=True)
        return main(["demo", "--host", arguments.host, "--port", str(arguments.port)])

    clusters.override("FIRSTFAULT_LISTEN_HOST", arguments.host)
    open_database()
    from firstfault.serving import serve

    serve(arguments.host, arguments.port, watch=not arguments.web_only)
    return 0


def _has_cluster() -> bool:
    from ingest.cluster import credentials

    return credentials.exist()
