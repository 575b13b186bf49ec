"""The lease that lets one worker write for a shard. It uses the database's clock, which all workers share."""

import os
import socket
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from ingest.cluster.config import ShardConfig
from ingest.models import Shard

LASTS = timedelta(seconds=15)


class LeaseLost(Exception):
    pass


class Lease(NamedTuple):
    shard_id: int
    epoch: int

    def renew(self, **fields: Any) -> None:
        """Inside a transaction this locks the shard's row, so nobody can take over until the commit."""
        if not self._row().update(expires_at=Now() + LASTS, **fields):
            raise LeaseLost

    def is_held(self) -> bool:
        """Whether the lease is still ours. It takes no lock."""
        return self._row().exists()

    def release(self) -> None:
        self._row().update(holder="", expires_at=None, offered=False)

    def _row(self) -> QuerySet[Shard]:
        return Shard.objects.filter(id=self.shard_id, epoch=self.epoch)


def available(config: ShardConfig) -> bool:
    Shard.objects.get_or_create(name=config.name, defaults=_config_fields(config))
    return _takeable(config).exists()


@transaction.atomic
def acquire(config: ShardConfig) -> Lease | None:
    holder = f"{socket.gethostname()}:{os.getpid()}"
    taken = _takeable(config).update(
        holder=holder,
        epoch=F("epoch") + 1,
        expires_at=Now() + LASTS,
        offered=False,
        problem="",
        **_config_fields(config),
    )
    return Lease(*Shard.objects.values_list("id", "epoch").get(name=config.name)) if taken else None


def report(config: ShardConfig, problem: str) -> bool:
    """Records why nobody watches the shard. Returns whether the reason has changed."""
    return bool(
        _unheld().filter(name=config.name).exclude(problem=problem).update(problem=problem, **_config_fields(config))
    )


def retire_all_but(names: list[str]) -> None:
    _unheld().filter(retired=False).exclude(name__in=names).update(retired=True, problem="")


def _config_fields(config: ShardConfig) -> dict[str, Any]:
    return {"cluster": config.cluster.name, "namespaces": config.namespaces, "retired": False}


def _unheld() -> QuerySet[Shard]:
    return Shard.objects.filter(Q(expires_at=None) | Q(expires_at__lt=Now()))


def _takeable(config: ShardConfig) -> QuerySet[Shard]:
    return (_unheld() | Shard.objects.filter(offered=True)).filter(name=config.name)
