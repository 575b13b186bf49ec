"""`firstfault explain` on a three-pod recording, start-up included."""

import json
import statistics
import subprocess
import time
from collections.abc import Iterator

from benchmarks.recorded import RECORDINGS
from benchmarks.rig import Figure
from tests.support.product import SCRIPTS

RUNS = 9


def measure() -> Iterator[Figure]:
    recording = RECORDINGS / "pytorch-one-crash-spends-backoff"
    culprit = json.loads((recording / "truth.json").read_text())["jobs"][0]["first_failure"]["pod"]
    times = []
    for _ in range(RUNS):
        began = time.monotonic()
        printed = subprocess.check_output(
            [SCRIPTS / "firstfault", "explain", "--json", recording], stderr=subprocess.DEVNULL
        )
        times.append(time.monotonic() - began)
        assert json.loads(printed)["jobs"][0]["first_failure"]["pod"] == culprit
    median = statistics.median(times)
    yield Figure(f"median of {RUNS}", f"{median:.2f} s", median < 0.5)
