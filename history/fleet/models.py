"""The fleet's tables. A job's rows mirror tuples of `diagnosis.fleet`; a node's belong to no job, and outlive them.

Times are seconds since the epoch, which both databases can clip and sum. An open interval ends at infinity, so a job
that runs unchanged for a week needs no write.
"""

from django.db import models
from django.utils import timezone

from diagnosis.categories import EVICTIONS, Category
from diagnosis.decoding import decode
from diagnosis.fleet.evictions import Capacity
from diagnosis.fleet.losses import Cause
from diagnosis.health.faults import NodeFault
from history.fields import LiteralField
from history.models import Job


class NodeUsage(models.Model):
    """An interval in which a job had a pod on a node."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    node = models.TextField(db_index=True)
    start = models.FloatField()
    end = models.FloatField()

    class Meta:
        db_table = "fleet_stay"  # release 0.1 writes to it during a rolling upgrade


class RunInterval(models.Model):
    """An interval in which a job was running."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    start = models.FloatField()
    end = models.FloatField()

    class Meta:
        db_table = "fleet_stint"  # as for NodeUsage


class Loss(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    kind = models.TextField()
    cause = LiteralField(Cause, fallback="unknown")
    start = models.FloatField()
    end = models.FloatField()
    gpus = models.FloatField()


class TimeUse(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    kind = models.TextField()
    start = models.FloatField()
    end = models.FloatField(db_index=True)  # each scrape of the metrics asks for the last day
    gpus = models.FloatField()


class Strike(models.Model):
    """An incident that counts against its node."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    incident_id = models.TextField()
    node = models.TextField()
    category = LiteralField(Category)
    at = models.FloatField(db_index=True)


class KnownEvictions(models.Manager["Eviction"]):
    """Leaves out categories that only a newer firstfault knows, since the fallback category is not an eviction."""

    def get_queryset(self) -> models.QuerySet["Eviction"]:
        return super().get_queryset().filter(category__in=EVICTIONS)


class Eviction(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    at = models.FloatField(db_index=True)
    category = models.TextField()
    actor = models.TextField()
    pool = models.TextField()
    capacity = LiteralField(Capacity, fallback="unknown")
    annotation = models.TextField()

    objects = KnownEvictions()


class Suspect(models.Model):
    """A node that is suspect now, by the jobs of all namespaces."""

    cluster = models.TextField()
    node = models.TextField()
    since = models.DateTimeField(default=timezone.now)
    strikes = models.IntegerField()  # when it became suspect
    expected = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "node"], name="suspect_identity")]


class JobFault(models.Model):
    """An incident of a watched job whose verdict is sure that a GPU broke."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    node = models.TextField(db_index=True)
    at = models.FloatField()
    running_since = models.FloatField()
    xid = models.BigIntegerField(null=True)
    gpu_index = models.BigIntegerField(null=True)
    gpu_uuid = models.TextField()
    gpu_pci = models.TextField()


class NodeQuerySet(models.QuerySet["Node"]):
    def faulty(self) -> "NodeQuerySet":
        return self.filter(faulty_until__gt=timezone.now().timestamp())


class Node(models.Model):
    """A node name in a cluster, and the machine that has it now. history.fleet.nodes keeps it up to date."""

    cluster = models.TextField()
    name = models.TextField()
    uid = models.TextField(default="")  # empty if no Node object was seen
    hostname = models.TextField(default="")  # its label kubernetes.io/hostname, which need not be its name
    pool = models.TextField(default="")
    zone = models.TextField(default="")
    gone = models.FloatField(null=True)
    in_repair = models.BooleanField(default=False)
    # These three describe its latest faulty period.
    faulty_since = models.FloatField(null=True)
    faulty_until = models.FloatField(default=0, db_index=True)  # 0 once it has been ended
    fault = models.TextField(default="")

    noticed_at = models.DateTimeField(default=timezone.now)
    read_at = models.DateTimeField(null=True)
    made_by = models.IntegerField(default=0)

    objects = NodeQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "cluster"], name="node_identity")]


class NodeChange(models.Model):
    """A request to read a node again. It commits with the facts or the verdict that caused it."""

    cluster = models.TextField()
    node = models.TextField()
    is_live = models.BooleanField()  # False after an upgrade, when any fault found may be old


class Fault(models.Model):
    """A fault of a node. It is kept after the node or the evidence has gone."""

    cluster = models.TextField()
    node = models.TextField(db_index=True)
    machine = models.TextField()
    start = models.FloatField()
    end = models.FloatField(db_index=True)  # when the report was withdrawn, which may be long after a repair
    until = models.FloatField()  # when it stops counting against the node
    ending = models.TextField()  # why it stops counting
    sure = models.BooleanField()
    data = models.TextField()

    @property
    def fault(self) -> NodeFault:
        return decode(self.data, NodeFault)


class Repair(models.Model):
    AFRESH = ("marked", "replaced")  # the kinds that reset a node's record

    cluster = models.TextField()
    node = models.TextField(db_index=True)
    kind = models.TextField()  # a RepairKind
    by = models.TextField()  # an agent, a person or a token
    note = models.TextField()  # an agent's latest stage, or a person's words
    start = models.FloatField()
    end = models.FloatField(db_index=True)
    covers = models.FloatField(null=True)  # the repair ends the faults that began by this time; None if it ends none


class Batch(models.Model):
    """Finished jobs that ran at about the same time, and are summed together. See history.fleet.rollups."""

    day = models.IntegerField()  # the day on which they were created, counted from the epoch
    length = models.IntegerField()  # how long they ran: 0 for under a day, and one more for each doubling
    size = models.IntegerField()
    start = models.FloatField()  # `start` and `end` span all their rows
    end = models.FloatField()
    made_by = models.IntegerField()


class BatchJob(models.Model):
    """A job as it was when it was summed. If it has another version now, or is gone, its batch is out of date."""

    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="summed")
    version = models.BigIntegerField()
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")
    cluster = models.TextField()
    namespace = models.TextField()
    start = models.FloatField()
    end = models.FloatField()
    # GPU hours, as in TimeUse, and null if it has none.
    held = models.FloatField(null=True)
    productive = models.FloatField(null=True)
    startup = models.FloatField(null=True)
    redone = models.FloatField(null=True)
    stalled = models.FloatField(null=True)
    recovery = models.FloatField(null=True)


class BatchLoss(models.Model):
    """The GPU hours that a job in a batch lost to one cause. An empty cause means all causes."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")
    job = models.BigIntegerField()
    cluster = models.TextField()
    namespace = models.TextField()
    cause = models.TextField(db_index=True)
    certain = models.FloatField()
    at_most = models.FloatField()


class Rollup(models.Model):
    """One measure of a batch's jobs in a namespace. A null namespace means the whole cluster."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")
    measure = models.TextField()
    cluster = models.TextField()
    namespace = models.TextField(null=True)  # noqa: DJ001
    data = models.BinaryField()  # a map from keys to their values, in MessagePack

    class Meta:
        indexes = [models.Index(fields=["measure", "namespace"], name="rollup_by_measure")]


class NodeNumber(models.Model):
    """Rollups refer to a node by this row's id, since half a million numbers sum several times faster than names."""

    cluster = models.TextField()
    name = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "cluster"], name="node_number_identity")]


class RollupLock(models.Model):
    """Its one row is held by the worker that is writing batches."""
