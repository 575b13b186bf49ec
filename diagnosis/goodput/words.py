"""Progress, cost and goodput in words, the same on a page, in a terminal and in Slack."""

from diagnosis.goodput.figures import PARTS, STALL_FINDINGS, Cost, Goodput, Part
from diagnosis.times import duration
from diagnosis.verdict import Finding, Progress
from diagnosis.words import count

TITLES: dict[Part, str] = {
    "productive": "Steps kept",
    "startup": "Start-up",
    "redone": "Redone work",
    "stalled": "Stalls",
    "recovery": "Recovery",
}


def percent(share: float) -> str:
    """Formats a share, without rounding it to 0% or 100%."""
    if 0 < share < 0.005:
        return "< 1%"
    return "> 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def gpu_time(hours: float) -> str:
    """Such as `4.5 GPU minutes` or `1,200 GPU hours`."""
    amount, unit = (hours, "hour") if hours >= 1 else (hours * 60, "minute")
    figure = f"{amount:,.0f}" if amount >= 9.95 else f"{amount:.1f}".removesuffix(".0")
    return f"{figure} GPU {unit}{'' if figure == '1' else 's'}"


def cost_parts(cost: Cost | None) -> list[str]:
    """Such as `30 steps lost`, `back at step 9,030 after 12 min` and `2.1 GPU hours`. It may be empty."""
    if cost is None:
        return []
    parts = []
    if cost.steps_lost is not None and cost.basis:
        lost = count(cost.steps_lost, "step") if cost.steps_lost else "no steps"
        since = " since the last checkpoint" if cost.basis == "checkpoint" else ""
        if cost.exact or cost.steps_lost:
            parts.append(f"{'' if cost.exact else 'at least '}{lost} lost{since}")
    if cost.seconds_to_catch_up is not None:
        parts.append(f"back at step {cost.last_step:,} after {duration(cost.seconds_to_catch_up)}")
    if cost.gpu_hours and cost.gpu_hours * 60 >= 0.05:
        parts.append(gpu_time(cost.gpu_hours))
    return parts


def cost_line(cost: Cost | None) -> str:
    parts = cost_parts(cost)
    return f"Cost: {' · '.join(parts)}" if parts else ""


def step_of_total(progress: Progress) -> str:
    total = f" of {progress.total_steps:,}" if progress.total_steps else ""
    if progress.step is not None:
        return f"Step {progress.step:,}{total}"
    done = share_done(progress)
    return "Step not known" if done is None else f"{done:.0%} done"


def share_done(progress: Progress) -> float | None:
    if progress.step is not None and progress.total_steps:
        return min(progress.step / progress.total_steps, 1)
    return None if progress.percent_done is None else progress.percent_done / 100


def seconds_left(progress: Progress, state: str, findings: list[Finding]) -> float | None:
    """The time left at the recent pace, or else by the job's own estimate. None if it is not stepping, or is done."""
    if state != "running" or any(finding.code in STALL_FINDINGS for finding in findings):
        return None
    if progress.step is None or not progress.total_steps or not progress.seconds_per_step:
        return progress.seconds_left or None
    return max(progress.total_steps - progress.step, 0) * progress.seconds_per_step or None


def goodput_line(goodput: Goodput) -> str:
    """Such as `94% · start-up 2% · recovery 4%`."""
    known = f"{percent(goodput.coverage)} of the time is known"
    if goodput.shares is None:
        return f"not known: only {known}"
    shares = {part: getattr(goodput.shares, part) for part in PARTS[1:]}
    rest = [f"{TITLES[part].lower()} {percent(share)}" for part, share in shares.items() if share]
    return " · ".join([percent(goodput.shares.productive), *rest, *([known] if goodput.unknown_hours else [])])
