"""The figures that a verdict carries. They are in the REST API, so fields may only be added."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

Part = Literal["productive", "startup", "redone", "stalled", "recovery"]
PhaseKind = Literal["productive", "startup", "redone", "stalled", "recovery", "unknown"]
Unit = Literal["gpu", "pod"]
PARTS: tuple[Part, ...] = get_args(Part)
STALL_FINDINGS = ("stalled", "replica_dead_job_running")  # the findings for a running job that is making no steps

# If less of a job's time is known, its start-up and recovery would outweigh the steps that we cannot judge.
LEAST_COVERAGE = 0.5


class Cost(Struct, kw_only=True):
    """What an incident cost. Each figure is null where the evidence does not give it."""

    steps_lost: int | None = None
    exact: bool = True  # if not, the end of the log was not read, and `steps_lost` is a lower bound
    last_step: int | None = None  # before the incident
    # resume: the step that training resumed from. checkpoint: it has not resumed yet, so the last checkpoint logged.
    basis: Literal["resume", "checkpoint"] | None = None
    seconds_to_catch_up: float | None = None  # from the incident until training was back at `last_step`
    gpu_hours: float | None = None  # of the lost steps, any stall before the incident, and the recovery so far


class Split(Struct, kw_only=True):
    """A figure for each part of the held time."""

    productive: float  # steps that were kept, with their routine pauses
    startup: float  # before the first step, and the wind-down after the last
    redone: float  # steps that were thrown away
    stalled: float
    recovery: float  # from a fault until the next step


class Goodput(Struct, kw_only=True):
    """What the held time went into. `hours` and `unknown_hours` add up to `held_hours`, and `shares` to 1."""

    share: float | None  # the productive share of the known time. None if too little is known
    shares: Split | None
    coverage: float  # the share of the held time that is known
    unit: Unit  # GPU hours, or pod hours for a job with no GPUs
    hours: Split
    unknown_hours: float
    held_hours: float
    until: datetime


class Phase(Struct):
    """A period of a job's time that was used for one thing."""

    kind: PhaseKind
    start: datetime
    end: datetime
    gpus: float  # held on average


def goodput_of(hours: Mapping[PhaseKind, float], unit: Unit, until: datetime) -> Goodput | None:
    """None if nothing was held."""
    parts = {part: hours.get(part, 0.0) for part in PARTS}
    known, unknown = sum(parts.values()), hours.get("unknown", 0.0)
    if known + unknown <= 0:
        return None
    coverage = known / (known + unknown)
    shares = Split(**{part: _tidy(parts[part] / known) for part in PARTS}) if coverage >= LEAST_COVERAGE else None
    return Goodput(
        share=shares.productive if shares else None,
        shares=shares,
        coverage=_tidy(coverage),
        unit=unit,
        hours=Split(**{part: _tidy(parts[part]) for part in PARTS}),
        unknown_hours=_tidy(unknown),
        held_hours=_tidy(known + unknown),
        until=until,
    )


def total(several: Iterable[Goodput]) -> Goodput | None:
    """The goodput of all a run's attempts. If some had GPUs, the others are left out, since their unit differs."""
    found = list(several)
    found = [each for each in found if each.unit == "gpu"] or found
    if not found:
        return None
    hours: dict[PhaseKind, float] = {part: sum(getattr(each.hours, part) for each in found) for part in PARTS}
    hours["unknown"] = sum(each.unknown_hours for each in found)
    return goodput_of(hours, found[0].unit, max(each.until for each in found))


def _tidy(value: float) -> float:
    return round(value, 6)
