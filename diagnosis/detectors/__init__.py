"""Detectors turn a job's facts into signals: one record for each exit, eviction or blocked start.

Each file here reads one source of evidence, and is imported automatically, in alphabetical order. A file may also add
rules to the later stages in `diagnosis.stages`.
"""

import pkgutil
from importlib import import_module

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.signals import Signal
from diagnosis.stages import DETECTORS, REVISIONS

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def find(context: JobContext) -> list[Signal]:
    """Everything that went wrong in a job, in order of time."""
    signals = [signal for found in DETECTORS.each(context) for signal in found]
    # A signal with no time gets the earliest time of any other signal.
    earliest = min((signal.at for signal in signals if signal.at), default=0.0)
    signals = [signal if signal.at else replace(signal, at=earliest) for signal in signals]
    return REVISIONS.revise(sorted(signals, key=_order), context)


def _order(signal: Signal) -> tuple[object, ...]:
    pod = signal.pod.name if signal.pod else ""
    return signal.at, signal.attempt.launcher_attempt, signal.seen, pod, signal.attempt, signal.role
