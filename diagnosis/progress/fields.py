"""Finds the loss, the time of a step and the like in a line of any format. Lines are in lower case."""

import re
from functools import lru_cache
from math import nan

from diagnosis.progress.phrases import DECIMAL, INTEGER, LOSS, integer

# Between a name and its value, as in `loss=1`, `loss 1`, `"loss": "1"` and `step [ 1`.
BETWEEN = r"""["'\])]?+\s{0,12}+(?:[:=]|is\b)?+\s{0,12}+["'\[(#]?+\s{0,12}+"""
EVALUATION = re.compile(r"(?<![a-z])(?:eval[a-z]*|val|valid(?:at[a-z]+)?|test(?:ing)?|predict[a-z]*|sanity)(?![a-z])")

_LOSS = re.compile(
    rf"(?:loss|xent)(?P<after>[_/][a-z_/]{{0,30}}+| ?\([a-z]{{1,9}}\)| train)?{BETWEEN}"
    rf"(?:tensor\(\[?|array\(|np\.float\d\d\()?(?P<value>{LOSS})"
)
_NAME_BEFORE = re.compile(r"(?:[a-z]+ )?[a-z_/.-]*$")
_NOT_A_LOSS = re.compile(r"scal|weight|coef|best|min|max|packet|ratio|factor|threshold|dev\b")
# Of reinforcement learning, where a rising loss is no trouble.
_NEED_NOT_FALL = re.compile(r"(?<![a-z])(?<!cross[ _-])(?:actor|critic|policy|value|pg|vf|kl|entropy)(?![a-z])")
_PLAIN_WORDS = frozenset({
    "", "train", "training", "tr", "lm", "total", "reduced", "step", "avg", "average", "mean", "running", "batch",
    "ce", "crossentropy", "cur", "current", "global", "metrics",
})  # fmt: skip
_NAN_GRADIENT = re.compile(rf"grad[_ ]norm{BETWEEN}nan")
_NAN_ITERATIONS = re.compile(r"number of nan iterations: {0,9}[1-9]")
_SECONDS = {"ms": 1e-3, "us": 1e-6}
_STEP = r"(?:step|it|iter|batch|ba)"
_TIME_FIRST = re.compile(rf"(?<![\d.])(?P<value>{DECIMAL}) ?(?P<unit>ms|us|s|sec)/{_STEP}\b(?![:=])")
_RATE = re.compile(rf"(?<![\d.])(?P<value>{DECIMAL}) ?{_STEP}s?/s(?:ec)?\b(?![:=])")
_NAME_FIRST = re.compile(
    r"(?<![a-z_])(?:(?:train_)?(?:step|iter)[_ ]tim(?:e|ing)(?: in s|_s)?|time per iteration|s(?:ec)?/(?:step|iter|it)"
    rf"|seconds|(?<![a-z] )time|dt)(?:[ _]\(?(?P<named_unit>ms|s)\)?)?{BETWEEN}"
    rf"(?P<value>{DECIMAL})(?![\d:-]) ?(?P<unit>ms)?"
)
_LONGEST_STEP = 86_400  # anything more is a date
_BATCH_SIZE = re.compile(rf"global[_ ]batch[_ ]size{BETWEEN}({INTEGER})")
_SEQUENCE_LENGTH = re.compile(rf"seq(?:uence)?[_ ]?len(?:gth)?{BETWEEN}({INTEGER})")
_RANK = re.compile(r"(?:rank|\[default|\[\d{1,7},)[ =:]{0,2}(\d{1,7})")


def loss(line: str) -> float | None:
    """The training loss. None if the line has several partial losses and no total."""
    named: list[tuple[bool, str, float]] = []
    for found in _LOSS.finditer(line):
        before = _name_before(line[max(found.start() - 24, 0) : found.start()])
        is_plain = _is_the_plain_loss(before, found["after"] or "")
        if is_plain is not None:
            named.append((is_plain, f"{before} {found['after'] or ''}", float(found["value"])))
        if is_plain:
            break
    if not named:
        return nan if _NAN_ITERATIONS.search(line) else None  # Megatron leaves such a loss out
    is_plain, name, value = named[-1]
    if value == 0 and _NAN_GRADIENT.search(line):
        return nan  # Transformers leaves NaN out of its average
    return value if is_plain or (len(named) == 1 and not _NEED_NOT_FALL.search(name)) else None


def _name_before(text: str) -> str:
    found = _NAME_BEFORE.search(text)
    return found[0] if found else ""


@lru_cache(maxsize=1024)
def _is_the_plain_loss(before: str, after: str) -> bool | None:
    """True for the overall loss, False for a part such as `box_loss`, and None if it is not a training loss."""
    if EVALUATION.search(f"{before} {after}") or _NOT_A_LOSS.search(f"{before.rpartition(' ')[2]} {after}"):
        return None
    return _PLAIN_WORDS.issuperset(re.split("[^a-z]+", f"{before.rpartition(' ')[2]} {after}"))


def seconds_per_step(line: str) -> float | None:
    """The time of a step, if the line states it."""
    if "/" in line and (found := _RATE.search(line)):
        seconds = 1 / (float(found["value"]) or nan)
    elif "/" in line and (found := _TIME_FIRST.search(line)):
        seconds = float(found["value"]) * _SECONDS.get(found["unit"], 1)
    elif found := _NAME_FIRST.search(line):
        seconds = float(found["value"]) * _SECONDS.get(found["unit"] or found["named_unit"], 1)
    else:
        return None
    return seconds if 1e-6 <= seconds < _LONGEST_STEP else None


def batch_size(line: str) -> int | None:
    found = _BATCH_SIZE.search(line)
    return integer(found[1]) if found else None


def sequence_length(line: str) -> int | None:
    found = _SEQUENCE_LENGTH.search(line) if "seq" in line else None
    return integer(found[1]) if found else None


def rank(line: str) -> str:
    found = _RANK.search(line)
    return found[1] if found else ""


def is_evaluation(line: str) -> bool:
    """Whether the line mentions an evaluation before any loss. A training line may end with `val_loss`."""
    head = line.partition("loss")[0]
    found = EVALUATION.search(head)
    while found and _is_part_of_a_name(head, found):
        found = EVALUATION.search(head, found.end())
    return found is not None


def _is_part_of_a_name(line: str, word: re.Match[str]) -> bool:
    """Whether "test" is only part of a name, as in `/data/test/train.py` or a run called `my-test`."""
    return line[: word.start()].endswith(("/", "-", "_")) and word[0] == "test"
