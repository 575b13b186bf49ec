"""What alerts are about. Each file here raises alerts with `outbox.add`, and words them in a `Notification` class.

A new subject is one such file, which is loaded by itself, and its kinds in `alerts.models.Kind`.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from alerts.notification import Notification


@cache
def by_kind() -> dict[str, type[Notification]]:
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {kind: subject for subject in Notification.__subclasses__() for kind in subject.KINDS}
