"""Where alerts go. To add a destination, put a file with a `Destination` subclass here; it is found automatically."""

from functools import cache
from importlib import import_module
from inspect import isabstract
from pkgutil import iter_modules

from alerts.destinations.base import Destination


@cache
def by_type() -> dict[str, Destination]:
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    classes = [each for module in modules for each in vars(module).values() if isinstance(each, type)]
    return {each.TYPE: each() for each in classes if issubclass(each, Destination) and not isabstract(each)}
