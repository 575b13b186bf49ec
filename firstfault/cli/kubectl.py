"""`kubectl firstfault`: kubectl runs a program named kubectl-firstfault that it finds on PATH."""

import sys

from firstfault import cli

_FLAGS = ("-n", "--namespace", "--context", "--kubeconfig")


def main() -> int:
    return cli.main(_command_first(sys.argv[1:]), as_kubectl=True)


def _command_first(words: list[str]) -> list[str]:
    """Moves leading flags after the command, since kubectl's users also write `-n research jobs`."""
    start = 0
    while start < len(words) and words[start].partition("=")[0] in _FLAGS:
        start += 1 if "=" in words[start] else 2
    return words[start:] + words[:start]
