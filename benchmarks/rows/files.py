"""`firstfault explain` on large logs, and on a tenth of each input. The cause is buried, and each log has an emoji."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import large_logs
from benchmarks.rig import Figure
from tests.support.product import SCRIPTS

BEGAN = 1.8e9
# A child's peak memory includes its parent's, so it is started from a small intermediate process.
_WITH_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def measure() -> Iterator[Figure]:
    for what, write, seconds, mebibytes in (("one log", _one_log, 4, 150), ("640 logs", _many_logs, 5, 200)):
        (few_seconds, few_mebibytes, _), (took, used, size) = _explain(write, 0.1), _explain(write, 1)
        yield Figure(f"{what}, {size / 1e6:.0f} MB in all", f"{took:.1f} s", took < seconds)
        yield Figure("  peak memory", f"{used:.0f} MiB", used < mebibytes)
        growth = took / few_seconds, used / few_mebibytes
        yield Figure("  against a tenth: time, memory", "{:.1f}×, {:.1f}×".format(*growth), max(growth) < 12)


def _one_log(folder: Path, share: float) -> None:
    lines = large_logs.lines(range(8), steps=int(890_000 * share), noise=int(1_385_000 * share), has_cause=True)
    with (folder / "train-0.log").open("wb") as file:
        file.writelines(large_logs.stamped(lines, BEGAN, 0.001))


def _many_logs(folder: Path, share: float) -> None:
    for pod in range(int(640 * share)):
        lines = large_logs.lines(range(8 * pod, 8 * pod + 8), steps=20, noise=1680, has_cause=pod == 0)
        (folder / f"train-{pod}.log").write_bytes(b"".join(large_logs.stamped(lines, BEGAN + pod / 1000, 0.002)))


def _explain(write: Callable[[Path, float], None], share: float) -> tuple[float, float, int]:
    """Returns seconds, peak MiB and the size of the input."""
    with tempfile.TemporaryDirectory() as name:
        write(folder := Path(name), share)
        size, began = sum(path.stat().st_size for path in folder.iterdir()), time.monotonic()
        command = [sys.executable, "-c", _WITH_PEAK, str(SCRIPTS / "firstfault"), "explain", "--json", name]
        done = subprocess.run(command, capture_output=True, check=True)
        first = json.loads(done.stdout)["jobs"][0]["first_failure"]
        assert (first["pod"], first["rank"], first["message"]) == ("train-0", large_logs.CULPRIT, large_logs.CAUSE)
        return time.monotonic() - began, int(done.stderr.split()[-1]) / 1024, size
