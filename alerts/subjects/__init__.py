"""What alerts are about. Each subject raises alerts with `outbox.add`, and words them in a `Notification` subclass.

To add a subject, put such a file here, where it is found automatically, and add its kinds to `alerts.models.Kind`.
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
