"""Checks the settings that the apps parse, such as alert routes. This can run only once Django is set up."""

import re
from collections.abc import Iterator

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from alerts import routes
from ingest.documents import locations
from ingest.prometheus import config as prometheus
from ingest.watch import plan

_NAMESPACE_OR_NONE = re.compile(r"([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?")


def mistakes() -> Iterator[str]:
    try:
        plan.shard_configs()
    except ImproperlyConfigured as error:
        name = "FIRSTFAULT_CLUSTERS" if settings.CLUSTERS else "FIRSTFAULT_NAMESPACES"
        yield str(error) if name in str(error) else f"{name}: {error}"
    try:
        prometheus.endpoints()
    except ImproperlyConfigured as error:
        yield str(error)
    yield from routes.mistakes()
    for number, (namespace, url) in enumerate(map(locations.split, settings.ERROR_LOCATIONS), 1):
        if not (locations.parse(url) and _NAMESPACE_OR_NONE.fullmatch(namespace)):
            yield (  # the entry is not quoted, since a signed URL is a secret
                f"Entry {number} of {locations.SETTING} must be like s3://bucket/path, gs://bucket/path, "
                "abfs://container/path or /folder, with or without namespace= before it."
            )
