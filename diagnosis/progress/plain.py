"""Reads a line of no known format by its words, as in `step 10/500 loss=2.1` or a line of JSON.

A step needs a loss or another measure of training beside it, since all sorts of programs count steps.
"""

import re

from diagnosis.progress import fields
from diagnosis.progress.fields import BETWEEN
from diagnosis.progress.phrases import INTEGER, integer
from diagnosis.progress.readings import Reading, Role, Trust

# A line that holds none of these is not read.
WORDS = (
    "step", "iter", "loss", "epoch", "update", "checkpoint", "ckpt", "snapshot", "resum", "eval", "valid", "test",
    "it/s", "s/it", "%|",
)  # fmt: skip

_WHOLE = r"(?:\.0+)?(?![\w%]|[.:-]\d)"  # not the start of a fraction, a time or a word such as 2k
_OF_TOTAL = rf"(?:\s{{0,9}}+(?:/|of|out of)\s{{0,9}}+(?P<total>{INTEGER}))?"
_STEP = re.compile(
    r"(?<![a-z\d_-])(?<!s/)(?<!sec/)"
    r"(?P<name>(?:global|optim(?:izer)?|opt|train(?:ing)?|cur(?:rent)?)?[_ ]?(?:step|iter)s?"
    r"|(?:num_)?updates?|iterations?|iter_num|itr|it|batch(?:_idx)?)(?:/(?:max|total)_(?:step|iter)s)?"
    rf"{BETWEEN}(?P<step>{INTEGER}){_WHOLE}{_OF_TOTAL}"
)
_SETTING_BEFORE = ("warmup", "max", "total", "accumulation", "micro", "every", "per", "skipped", "nan", "of", "local")
_UNNAMED = re.compile(rf"(?<![\w/.:-])(?P<step>{INTEGER}) {{0,9}}+/ {{0,9}}+(?P<total>{INTEGER})(?![\w/.])")
_EPOCH = re.compile(rf"(?<![a-z_])(?:epoch|ep){BETWEEN}(?P<epoch>\d{{1,6}}+)(?P<fraction>\.\d{{1,20}})?{_OF_TOTAL}")
# An epoch with no name, before the count within it: `[6/100][199/453]` or `Train: 6 [199/453`.
_UNNAMED_EPOCH = re.compile(
    r"(?:\[|train:) {0,9}+(?P<epoch>\d{1,6}+)(?:/(?P<total>\d{1,6}+))?\]? {0,9}+(?:\( {0,2}\d{1,3}%\) )?"
    r"(?=\[ {0,9}+\d{1,12}+/)"
)
_SHARE_OF_SAMPLES = re.compile(r" \(\d{1,3}%\)\]")  # as in PyTorch's examples: `Epoch: 1 [640/60000 (1%)]`
_TOTAL = re.compile(rf"(?:total|max)[_ ](?:train(?:ing)?[_ ])?(?:steps|iters|iterations){BETWEEN}({INTEGER})(?![\w.])")
_MEASURE = re.compile(
    r"(?<![a-z])(?:lr|learning.rate|grad.norm|reward|ppl|perplexity|mfu|tflops|tok(?:ens)?.(?:s|per.sec[a-z]*)|s/step"
    r"|samples.(?:s|per.sec[a-z]*)|acc|accuracy|loss)(?![a-z])"
)
_CHECKPOINT = re.compile(r"checkpoint|ckpt|snapshot|training state|current state")
_NO_EVENT = re.compile(
    r"(?<![\w/.-])(?:no|not|none|skip\w*|delet\w*|remov\w*|will|would|every|if|activation|gradient|shards|scratch)\b(?![/_-])"
)
_EVENT_WORDS: dict[Role, str] = {
    "save_failed": "failed|error|cannot|unable|could not",
    "resumed": "resum(?:ed|ing|e from)|restor(?:ed|ing)|load(?:ed|ing)|continuing",
    "saved": "saved|wrote|written|finished|completed?|done|committed",
    "saving": "saving|save|writing|checkpointing",
}
_EVENTS = [(role, re.compile(rf"(?<![\w/.-])(?:{words})(?![\w/=-])")) for role, words in _EVENT_WORDS.items()]
_RESUMED = re.compile(r"(?<![\w/.-])resum(?:ed|ing|e from)(?![\w/=-])")
_NAMED_STEP = re.compile(rf"(?<![a-z])(?:step|iter(?:ation)?|ba)s?[\s_=:/-]{{0,12}}+({INTEGER})")
_NUMBERED = re.compile(r"(?:checkpoint|ckpt|model|snapshot)s?[_/-](\d{1,12})(?!\d)")


def read(line: str) -> Reading | None:
    is_evaluation = fields.is_evaluation(line)
    loss = None if is_evaluation else fields.loss(line)
    if loss is None and (event := checkpoint(line)):
        return event
    if is_evaluation:
        return Reading(role="busy")
    if found := counted(line, loss):
        return found
    if epoch := _EPOCH.search(line):
        return Reading(role="epoch", epoch=int(epoch["epoch"]), epochs=integer(epoch["total"]))
    return None if loss is None else Reading(role="loss", loss=loss)


def counted(line: str, loss: float | None, *, must_be_named: bool = False) -> Reading | None:
    """The step on a line that reports training."""
    steps = [found for found in _STEP.finditer(line) if not line[: found.start()].rstrip().endswith(_SETTING_BEFORE)]
    found = min(steps, key=lambda each: _preference(each["name"]), default=None)
    name = found["name"].strip(" _") if found else ""
    epoch = _EPOCH.search(line)
    if found is None and loss is not None and not must_be_named:
        before = epoch or _UNNAMED_EPOCH.search(line)
        found = _UNNAMED.search(line, before.end() if before else 0)
    if found is None or (loss is None and not _reports_training(line, name)):
        return None
    total = integer(found["total"])
    reading = Reading(
        role="step",
        counter=f"{name}/{total or ''}",
        trust=Trust.WITHOUT_LOSS if loss is None else Trust.WITH_LOSS,
        scope="epoch" if name.startswith("batch") else "unknown" if name else "unnamed",
        step=integer(found["step"]),
        total=total or _declared_total(line),
        loss=loss,
        counts_other_units=bool(epoch and not name and _SHARE_OF_SAMPLES.match(line, found.end())),
    )
    if _preference(name) == 0 or (epoch and float(epoch["fraction"] or 0)):
        reading.scope = "run"
    return with_epoch(reading, line)


def with_epoch(reading: Reading, line: str) -> Reading:
    if epoch := _EPOCH.search(line) or (reading.scope == "unnamed" and _UNNAMED_EPOCH.search(line)):
        reading.epoch, reading.epochs = int(epoch["epoch"]), integer(epoch["total"])
    return reading


def _preference(name: str) -> int:
    """Ranks a counter's name. Of several on one line, the lowest rank is the training step."""
    if name.startswith(("global", "opt", "num_")):
        return 0
    return 1 if "step" in name else 3 if name.startswith("batch") else 2


def _reports_training(line: str, name: str) -> bool:
    is_a_setting = name.endswith("s") or name.startswith("batch") or name == "it"  # as in `steps=1000, lr=0.1`
    return not is_a_setting and bool(name.startswith("global") or _MEASURE.search(line))


def _declared_total(line: str) -> int | None:
    found = _TOTAL.search(line) if "total" in line or "max" in line else None
    return integer(found[1]) if found else None


def checkpoint(line: str) -> Reading | None:
    """A checkpoint that is begun, finished or resumed from."""
    says_resumed = "resum" in line and _RESUMED.search(line)
    if not (says_resumed or _CHECKPOINT.search(line)):
        return None
    role = next((role for role, words in _EVENTS if words.search(line)), None)
    if role is None or (role != "save_failed" and _NO_EVENT.search(line)):
        return None
    named, numbered = _NAMED_STEP.search(line), _NUMBERED.search(line)
    if role == "resumed" and not (says_resumed or named or numbered):
        return None  # it may well be loading a pretrained model
    if role == "saving" and ("async" in line or "background" in line):
        role = "saving_unconfirmed"
    return Reading(role=role, step=integer(named[1]) if named else None, number=int(numbered[1]) if numbered else None)
