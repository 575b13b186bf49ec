"""Pieces from which tests put logs together."""

from pathlib import Path

from diagnosis.logs.reader import summarize

DATA = Path(__file__).parents[1] / "data"
NOON = 1767268800.0

TORCH = "/opt/venv/lib/python3.11/site-packages/torch"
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


def failed_attempts(*parts):
    return summarize("\n".join(parts)).failed_attempts


def error_in(*parts):
    (only,) = failed_attempts(*parts)
    return only.logged_error


def reading(*parts):
    found = error_in(*parts)
    return f"{found.role} {found.category}{'?' * found.ambiguous}"


def recorded(pattern):
    (path,) = DATA.glob(pattern)
    return summarize(path.read_text())


def torchrun(first_rank, failed, stopped=(), also_failed=()):
    """All that torchrun prints when a process fails. `failed` and `also_failed` hold (local rank, exit code)."""

    def entry(local, code):
        return f"  rank      : {first_rank + local} (local_rank: {local})\n  exitcode  : {code} (pid: {10 + local})"

    local, code = failed
    return "\n".join(
        [
            *(f"W0101 12:00:00.1 7 api.py:1] Sending process {10 + each} closing signal SIGTERM" for each in stopped),
            f"E0101 12:00:00.1 7 api.py:1] failed (exitcode: {code}) local_rank: {local} (pid: {10 + local})",
            traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError:", file=f"{TORCH}/run.py"),
            "Failures:",
            *(entry(*each) for each in [*((each, -15) for each in stopped), *also_failed]),
            "Root Cause (first observed failure):",
            entry(local, code),
        ]
    )


def deepspeed(node_rank, hosts=2, per_host=2):
    """What DeepSpeed's launcher prints at its start."""
    lines = [
        f"nnodes={hosts}, num_local_procs={per_host}, node_rank={node_rank}",
        f"dist_world_size={hosts * per_host}",
    ]
    lines += [f"process {10 + local} spawned with command: ['python', 'train.py']" for local in range(per_host)]
    return prefixed("[2026-01-01 12:00:00,000] [INFO] [launch.py:1:main] ", "\n".join(lines))


def deepspeed_exit(code):
    return f"Killing subprocess 10\nKilling subprocess 11\n['python', 'train.py'] exits with return code = {code}"


def stack(exception, *frames):
    """A traceback through these (file, line, function), the innermost last."""
    listed = "".join(f'  File "{file}", line {line}, in {function}\n    call()\n' for file, line, function in frames)
    return f"Traceback (most recent call last):\n{listed}{exception}"
