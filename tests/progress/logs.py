"""Made-up training logs, and the series that they give."""

import math
import random
from datetime import UTC, datetime

import msgspec

from diagnosis.facts import ControllerFact
from diagnosis.progress import divergence, merging, report, resumption, slowdown, stall
from diagnosis.progress.merging import LogOrigin
from diagnosis.progress.series import Series

START = 1767268800.25
SILENCE = 1800
FIRST = LogOrigin("train-0", "uid-0", "main", 0)


def stamp(at):
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Log:
    """A container's log, with a clock that the test moves."""

    def __init__(self, now=START, step=0):
        self.now, self.step, self.lines = now, step, []

    def say(self, *lines, after=0.01):
        for line in lines:
            self.now += after
            self.lines.append((self.now, line))
        return self

    def wait(self, seconds):
        self.now += seconds
        return self

    def train(self, steps, pace=1.0, loss=2.0, every=1, line="step {step} loss {loss:.4f}"):
        for _ in range(steps):
            self.step += 1
            self.now += pace
            if self.step % every == 0:
                self.say(line.format(step=self.step, loss=loss(self.step) if callable(loss) else loss), after=0)
        return self

    def save(self, seconds=5):
        self.say(f"Saving checkpoint at step {self.step}")
        return self.say(f"Saved checkpoint to /ckpt/step_{self.step}", after=seconds)

    def between(self, since=0, until=math.inf):
        """As the kubelet serves it, from the start of a whole second."""
        return "".join(f"{stamp(at)} {line}\n" for at, line in self.lines if int(since) <= at <= until)

    @property
    def text(self):
        return self.between()

    @property
    def untimed(self):
        return "".join(f"{line}\n" for _, line in self.lines)


def read(*texts, series=None):
    """Each is the next run of one container."""
    series = series or Series()
    for restart, text in enumerate(texts):
        merging.add(series, FIRST._replace(restart=restart), text.text if isinstance(text, Log) else text)
    return series


def stored(series):
    return msgspec.json.decode(msgspec.json.encode(series), type=Series)


def sampled(log, every, series=None, origin=FIRST):
    """Yields the series after each of the looks that a live watcher takes."""
    series, until = series or Series(), log.lines[0][0]
    while until < log.now:
        until += every
        cursor = (
            series.segments[-1].cursor if series.segments and merging.is_from(series.segments[-1], origin) else None
        )
        merging.add(series, origin, log.between(cursor.read_until if cursor else 0, until))
        yield (series := stored(series))


def progress(*texts):
    series = texts[0] if isinstance(texts[0], Series) else read(*texts)
    return report.progress(series, ControllerFact(uid="job", name="train", kind="Job", seen=0))


def troubles(series):
    found = {
        "stalled": stall.find(series, SILENCE),
        "slowed_down": slowdown.find(series),
        "loss_diverged": divergence.find(series),
        "not_resumed": resumption.find(series),
    }
    return {code for code, each in found.items() if each}


def bar(done, total, seconds, pace=1.0, label="", postfix=""):
    """One frame, as tqdm draws it."""
    filled = "█" * (10 * done // total)
    clock = f"{int(seconds) // 60:02}:{int(seconds) % 60:02}"
    rate = "?it/s" if not done else f"{1 / pace:.2f}it/s" if pace < 1 else f"{pace:.2f}s/it"
    return f"\r{label}{100 * done // total:3}%|{filled:10}| {done}/{total} [{clock}<00:10, {rate}{postfix}]"


def healthy(seed):
    """A run with a slow start, noise, loss spikes, evaluations, checkpoints and perhaps buffered output."""
    dice = random.Random(seed)
    pace, every = 10 ** dice.uniform(-1.3, 1.5), dice.choice([1, 1, 5, 10, 50])
    reports = dice.randint(150, 400)
    jitter, noise = dice.choice([0.01, 0.1, 0.3]), dice.choice([0.01, 0.1, 0.6])
    evaluate_every, save_every = every * dice.randint(2, 120), every * dice.randint(10, 150)
    evaluation, saving = dice.uniform(5, 1200), dice.uniform(2, 600)
    announces, drift = dice.random() < 0.7, dice.choice([0, 0, 0.6])
    log = Log().say("loading data")
    for _ in range(dice.randint(0, 20)):
        log.say("compiling kernels", after=60)
    for step in range(1, reports * every + 1):
        warm_up = 1 + 20 * math.exp(-step / 3)
        log.wait(pace * warm_up * dice.lognormvariate(0, jitter) * (1 + drift * step / (reports * every)))
        log.step = step
        if step % every == 0:
            loss = (1.5 + 9 * math.exp(-step / every / 30)) * dice.lognormvariate(0, noise)
            loss = math.nan if dice.random() < 0.003 else loss * 6 if dice.random() < 0.02 else loss
            log.say(f"step {step} | loss {loss:.4f}", after=0)
        if step % evaluate_every == 0:
            for batch in range(1, 11):
                log.wait(evaluation / 10)
                if announces:
                    log.say(f"eval step {batch}/10 | loss 9.9")
            log.say(f"step {step} | val_loss 9.5")
        if step % save_every == 0:
            log.say(f"Saving checkpoint at step {step}")
            log.say("uploading part", "uploading part", after=saving / 2).say(f"Saved checkpoint at step {step}")
    if dice.random() < 0.2:
        _buffer(log, 20)
    return log


def _buffer(log, size):
    for start in range(0, len(log.lines), size):
        block = log.lines[start : start + size]
        log.lines[start : start + size] = [(block[-1][0] + n * 1e-5, line) for n, (_, line) in enumerate(block)]
