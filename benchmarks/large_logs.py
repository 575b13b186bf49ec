"""Logs as large as real ones: eight ranks under torchrun with NCCL_DEBUG=INFO, which train and then time out."""

import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import count, cycle

RANKS = 8
CULPRIT = 3  # the local rank that raises
CAUSE = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (32x512 and 1024x512)"
_TORCH = "/opt/conda/lib/python3.11/site-packages/torch"
_TRACEBACK = f"""Traceback (most recent call last):
  File "/workspace/train.py", line 240, in <module>
    main()
  File "/workspace/train.py", line 212, in main
    loss = model(batch)
  File "{_TORCH}/nn/modules/linear.py", line 125, in forward
    return F.linear(input, self.weight, self.bias)
{CAUSE}""".split("\n")
_WATCHDOG = (
    "[rank{rank}]:[E1027 14:02:11.{noise:09} ProcessGroupNCCL.cpp:616] [Rank {rank}] Watchdog caught collective "
    "operation timeout: WorkNCCL(SeqNum=9031, OpType=ALLREDUCE, NumelIn=4194304, NumelOut=4194304, Timeout(ms)=600000) "
    "ran for 600012 milliseconds before timing out.",
    "[rank{rank}]:[E1027 14:02:11.{noise:09} ProcessGroupNCCL.cpp:1785] [PG ID 0 PG GUID 0(default_pg) Rank {rank}] "
    "Exception (either an error or timeout) detected by watchdog at work: 9031, last enqueued NCCL work: 9031, "
    "last completed NCCL work: 9030.",
    "[rank{rank}]:[E1027 14:02:11.{noise:09} ProcessGroupNCCL.cpp:636] [Rank {rank}] To avoid data inconsistency, we "
    "are taking the entire process down.",
    "terminate called after throwing an instance of 'c10::DistBackendError'",
    "Exception raised from checkTimeout at ../torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp:618 "
    "(most recent call first):",
)
_FUNCTIONS = ("c10d::ProcessGroupNCCL::watchdogHandler()", "<unknown function>", "clone", "_PyEval_EvalFrameDefault")
_NCCL = (
    "AllReduce: opCount {n:x} sendbuff 0x{address:x} count 4194304",
    "Channel {n:02}/0 : 3[3] -> 4[4] via P2P/CUMEM",
    "comm 0x{address:x} nranks 16384 - Abort START",
    "Connected all rings",
)


def lines(ranks: Sequence[object], *, steps: int, noise: int, has_cause: bool) -> Iterator[str]:
    """Log lines without timestamps. `noise` NCCL lines come between the last step, or the cause, and the timeouts."""
    chance = random.Random(1)

    def debug(many: int) -> Iterator[str]:
        for n, words in zip(range(many), cycle(_NCCL)):
            message = words.format(n=n % 64, address=0x7F << 40 | chance.getrandbits(32))
            yield f"trainer:{71 + n % RANKS}:{140 + n % RANKS} [{n % RANKS}] NCCL INFO {message}"

    yield "\N{ROCKET} Training begins"
    yield from debug(min(noise, 40))
    for step in range(1, steps + 1):
        yield f"step={step} loss={2 + 9 / (step + 1) + chance.random() / 50:.4f} lr=3.0e-04"
    if has_cause:
        yield from (f"[rank{ranks[CULPRIT]}]: {line}" for line in _TRACEBACK)
    yield from debug(noise)
    for local, rank in enumerate(ranks):
        if not (has_cause and local == CULPRIT):
            yield from (line.format(rank=rank, noise=chance.randrange(10**9)) for line in _WATCHDOG)
            for frame, function in zip(range(12), cycle(_FUNCTIONS)):
                address = 0x7F << 40 | chance.getrandbits(32)
                yield f"frame #{frame}: {function} + 0x{address % 999:x} (0x{address:x} in {_TORCH}/lib/libc10.so)"
    launcher = "1027 14:02:12.000000 1 torch/distributed/elastic/multiprocessing/api.py:869]"
    yield from (f"W{launcher} Sending process {71 + local} closing signal SIGTERM" for local in range(1, RANKS))
    yield f"E{launcher} failed (exitcode: -6) local_rank: 0 (pid: 71) of binary: /opt/conda/bin/python"


def stamped(some: Iterator[str], first: float, seconds_a_line: float) -> Iterator[bytes]:
    """As `kubectl logs --timestamps` prints them."""
    for line, at in zip(some, count(first, seconds_a_line)):
        yield f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%S.%f}000Z {line}\n".encode()
