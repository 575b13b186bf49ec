from django import template

from dashboard.pages import training
from diagnosis.goodput import words
from diagnosis.goodput.figures import Goodput
from diagnosis.times import duration

register = template.Library()

register.filter("cost_parts", words.cost_parts)
register.filter("duration", duration)
register.filter("gpu_time", words.gpu_time)
register.filter("percent", words.percent)
register.filter("goodput_parts", training.goodput_parts)


@register.filter
def field(row: object, name: str) -> object:
    return getattr(row, name)


@register.filter
def known_hours(goodput: Goodput) -> float:
    return goodput.held_hours - goodput.unknown_hours


@register.filter
def width(share: float) -> str:
    """A share as an SVG width. Bars are SVG because the Content-Security-Policy forbids style attributes."""
    return f"{share:.2%}"


@register.filter
def figure(value: float) -> str:
    return f"{value:.4g}"


@register.filter
def pace(seconds_per_step: float) -> str:
    return duration(seconds_per_step) if seconds_per_step >= 10 else f"{seconds_per_step:.2g} s"
