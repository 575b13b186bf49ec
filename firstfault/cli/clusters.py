"""The flags that choose what to watch. They become environment variables, for the settings and Celery processes."""

import argparse
import os
from pathlib import Path

from firstfault.cli import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kubeconfig",
        metavar="FILE",
        help="the kubeconfig file (default: KUBECONFIG, ~/.kube/config, or this pod's service account)",
    )
    parser.add_argument("--context", help="the kube context to watch (default: the current one)")
    parser.add_argument(
        "-n", "--namespace", action="append", default=[], help="a namespace to watch; may be repeated (default: all)"
    )


def choose(arguments: argparse.Namespace) -> bool:
    """Applies the flags. Returns whether they or FIRSTFAULT_CLUSTERS say what to watch."""
    listed = os.environ.get("FIRSTFAULT_CLUSTERS") or os.environ.get("FIRSTFAULT_CLUSTERS_FILE")
    if listed and (arguments.context or arguments.namespace):
        raise CommandError("FIRSTFAULT_CLUSTERS is set: give contexts and namespaces there, not as flags.")
    chosen = {
        "KUBECONFIG": arguments.kubeconfig and str(Path(arguments.kubeconfig).expanduser().absolute()),
        "FIRSTFAULT_CONTEXT": arguments.context,
        "FIRSTFAULT_NAMESPACES": " ".join(arguments.namespace),
    }
    for name, value in chosen.items():
        if value:
            override(name, value)
    return bool(listed or any(chosen.values()))


def override(name: str, value: str) -> None:
    os.environ[name] = value
    os.environ.pop(f"{name}_FILE", None)
