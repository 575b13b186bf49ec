"""Pieces from which tests put logs together."""

from pathlib import Path

from diagnosis.logs.reader import summarize

DATA = Path(__file__).parents[1] / "data"
NOON = 1767268800.0

BUG = "ValueError: bad shard"
OOM = "torch.OutOfMemoryError: CUDA out of memory."
CLOSED = "RuntimeError: Connection closed by peer [10.0.0.2]:4000"
TIMEOUT = "[E101 12:00:00.1 ProcessGroupNCCL.cpp:616] [Rank 1] Watchdog caught collective operation timeout: SeqNum=8"
SIGTERM = "W0101 12:00:00.1 7 api.py:753] Received 15 death signal, shutting down workers"
CLEANUP = "W0101 12:00:00.1 7 api.py:1028] Sending process 9 closing signal SIGTERM"
FROM = "\nThe above exception was the direct cause of the following exception:\n"
DURING = "\nDuring handling of the above exception, another exception occurred:\n"


def traceback(exception, source="step()", file="/app/train.py"):
    return f'Traceback (most recent call last):\n  File "{file}", line 3, in run\n    {source}\n{exception}'


def prefixed(prefix, text):
    return "\n".join(prefix + line for line in text.split("\n"))


def rank(number, text):
    return prefixed(f"[rank{number}]: ", text)


def steps(count):
    return "\n".join(f"step {step} loss 0.5" for step in range(count))


def exited(code, pid=8):
    return f"E0101 12:00:00.1 7 api.py:1002] failed (exitcode: {code}) local_rank: 0 (pid: {pid}) of binary: python"


def summary_of(root, other=None):
    """torchrun's summary, from (rank, exit code, pid)."""
    entry = "[0]:\n  host      : worker-1\n  rank      : %d (local_rank: 0)\n  exitcode  : %d (pid: %d)\n"
    failures = entry % other if other else "  <NO_OTHER_FAILURES>\n"
    return f"ChildFailedError:\n====\nFailures:\n{failures}----\nRoot Cause (first observed failure):\n{entry % root}"


def stamped(text, apart):
    lines = enumerate(text.split("\n"))
    return "\n".join(f"2026-01-01T12:{int(n * apart // 60):02}:{n * apart % 60:09.6f}Z {line}" for n, line in lines)


def rounds(*parts):
    return summarize("\n".join(parts)).rounds


def clue(*parts):
    (only,) = rounds(*parts)
    return only.clue


def reading(*parts):
    found = clue(*parts)
    return f"{found.role} {found.category}{'?' * found.doubtful}"


def recorded(pattern):
    (path,) = DATA.glob(pattern)
    return summarize(path.read_text())
