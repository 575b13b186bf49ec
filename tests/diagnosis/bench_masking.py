"""CPU time of masking, for a megabyte of each kind of text: `python -m tests.diagnosis.bench_masking`.

To time another release, run this file by its path, with that release's checkout as PYTHONPATH.
"""

import time
import timeit
from pathlib import Path

from diagnosis.masking import mask

DATA = Path(__file__).parents[1] / "data"


def progress(suffix=""):
    line = "2026-01-01T00:00:00.000000000Z [rank0] step {0}/2000 | loss {1:.4f} | lr 3.0e-04 | 41250 tokens/s{2}\n"
    return "".join(line.format(step, 9 / step**0.2, suffix) for step in range(1, 2001))


def logs():
    return [path.read_text(errors="replace") for path in sorted(DATA.rglob("*.log"))]


def report(label, texts, work=mask, runs=12):
    size = sum(len(text.encode()) for text in texts)
    best = min(timeit.repeat(lambda: [work(text) for text in texts], timer=time.process_time, repeat=runs, number=1))
    print(f"{label} ({len(texts)} of {size / len(texts) / 1000:.1f} KB): {best / size * 1e9:,.0f} ms for a megabyte")


if __name__ == "__main__":
    report("the logs of tests/data", logs())
    report("training progress", [progress()])
    report("the same with three names on every line", [progress(" | key=train cache_key=shard-7 max_tokens=4096")])
    report("`token|` repeated", ["token|" * 10_000], runs=3)
