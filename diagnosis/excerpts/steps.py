"""Keeps a sample of the lines that report progress. They draw the curves, and show that a job outlived an error."""

from collections import Counter, deque
from typing import NamedTuple

from diagnosis.excerpts.batch import Batch
from diagnosis.progress import lines
from diagnosis.progress.scanning import TOGETHER, Kind, kind_of

MOST_BYTES = 200_000  # of steps, and as many of checkpoints and other events
AT_EACH_END = 64
MOST_SHAPES = 200  # new shapes classified in one batch. Any more, as in generated text, count as routine


class _Line(NamedTuple):
    group: int
    number: int
    text: bytes


class _Sample:
    """A bounded sample. It keeps every group of lines at first, and each time it fills, only every second one."""

    def __init__(self) -> None:
        self.stride, self.lines, self._size = 1, list[_Line](), 0

    def add(self, line: _Line) -> None:
        if line.group % self.stride:
            return
        self.lines.append(line)
        self._size += len(line.text)
        while self._size > MOST_BYTES:
            self.stride *= 2
            fewer = [each for each in self.lines if each.group % self.stride == 0]
            self.lines = fewer if len(fewer) < len(self.lines) else fewer[::2]
            self._size = sum(len(each.text) for each in self.lines)


class Steps:
    def __init__(self) -> None:
        self._routine, self._events = _Sample(), _Sample()
        self._latest: deque[tuple[int, bytes]] = deque(maxlen=AT_EACH_END)
        self._latest_events: deque[_Line] = deque(maxlen=AT_EACH_END)
        self._kinds: dict[bytes, Kind | None] = {}
        self._seen: Counter[int] = Counter()  # occurrences of each event's wording, by a hash that bounds the keys
        self._count, self._event_group, self._after_event = 0, 0, 0
        self._kind: Kind = "routine"

    def add(self, batch: Batch) -> None:
        kinds = self._kinds_in(batch)
        for index in [index for index, shape in enumerate(batch.shapes) if shape in kinds] if kinds else ():
            number, text, kind = batch.first + index, batch.lines[index], kinds[batch.shapes[index]]
            if kind != self._kind:  # an event, or a loss that becomes NaN or a number again
                self._begin_event(batch.shapes[index])
            if self._after_event:
                self._after_event -= 1
                self._add_to_event(number, text)
            group = self._count // TOGETHER if self._count >= AT_EACH_END else 0
            if group % self._routine.stride == 0:
                self._routine.add(_Line(group, number, text))
            self._latest.append((number, text))
            self._count += 1
            self._kind = self._kind if kind == "event" else kind

    def lines(self) -> dict[int, bytes]:
        """The kept lines, by number."""
        sampled = (*self._routine.lines, *self._events.lines, *self._latest_events)
        return {line.number: line.text for line in sampled} | dict(self._latest)

    def _begin_event(self, shape: bytes) -> None:
        """A checkpoint may name no step, so the lines beside it are kept too."""
        wording = sum(shape) % 4096
        self._event_group = self._seen[wording]
        self._seen[wording] += 1
        for number, text in list(self._latest)[-TOGETHER:] if not self._after_event else ():
            self._add_to_event(number, text)
        self._after_event = TOGETHER + 1

    def _add_to_event(self, number: int, text: bytes) -> None:
        line = _Line(self._event_group, number, text)
        self._events.add(line)
        self._latest_events.append(line)

    def _kinds_in(self, batch: Batch) -> dict[bytes, Kind]:
        wanted = lines.worth_reading(batch.distinct)
        self._kinds = {shape: kind for shape, kind in self._kinds.items() if shape in wanted}
        if new := sorted(wanted - self._kinds.keys(), key=lambda shape: (b"checkpoint" not in shape, shape)):
            examples = dict(zip(batch.shapes, batch.lines, strict=True))
            self._kinds |= {each: kind_of(examples[each].decode(errors="replace"), each) for each in new[:MOST_SHAPES]}
        return {shape: kind for shape in wanted if (kind := self._kinds.get(shape, "routine"))}
