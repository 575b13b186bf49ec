"""The tables. Facts and verdicts are msgspec structs from `diagnosis`, stored as JSON text."""

from typing import Any

import msgspec
from django.db import models
from django.utils import timezone

from diagnosis import facts, versions
from diagnosis.categories import Blame, Category
from diagnosis.decoding import decode
from diagnosis.facts import CompactedRange
from diagnosis.logs.summary import Summary
from diagnosis.verdict import Confidence, State, Timeline, Verdict
from history.compression import compress, decompress
from history.digest import Digest
from history.fields import LiteralField

_FACT = msgspec.json.Decoder(facts.Fact)

# A `made_by` column holds the version of the code that wrote the row, for history.redo. Release 0.1 may still run
# during an upgrade, and does not know that column. Rows that it inserts get the default of 0. Rows that it overwrites
# are detected by comparing a column that it does change with our `stamped_` copy of that column.
JOB_OVERWRITTEN = models.Q(stamped_version__lt=models.F("version"))
LOG_OVERWRITTEN = models.Q(stamped_at__lt=models.F("saved_at")) | models.Q(stamped_at__gt=models.F("saved_at"))


def encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def decode_fact(data: str) -> facts.Fact:
    fact: facts.Fact = decode(data, facts.Fact)  # type: ignore[arg-type]
    return fact


def decode_facts(lines: str) -> list[facts.Fact]:
    try:
        return _FACT.decode_lines(lines)
    except msgspec.ValidationError:
        return decode("[" + lines.replace("\n", ",") + "]", list[facts.Fact])


def storable(text: str) -> str:
    """Postgres rejects NUL, which logs and messages contain."""
    return text.replace("\0", "\ufffd")


class JobQuerySet(models.QuerySet["Job"]):
    def diagnosed(self) -> "JobQuerySet":
        """A job exists a moment before its first verdict, and cannot be shown until then."""
        return self.filter(version__gt=0)


class Job(models.Model):
    """The columns that lists, filters and search need. Those from `state` on are copied from the verdict."""

    cluster = models.TextField()
    uid = models.TextField()
    kind = models.TextField()
    namespace = models.TextField()
    name = models.TextField()
    imported = models.BooleanField(default=False)  # from files, so it is diagnosed as of its last evidence
    noticed_at = models.DateTimeField(auto_now_add=True)
    folds_data = models.TextField(default="[]")

    facts_version = models.BigIntegerField(default=1)
    diagnosed_version = models.BigIntegerField(default=0)
    marked_at = models.DateTimeField(null=True)  # when its facts last changed
    due_at = models.DateTimeField(null=True, db_index=True)  # when to diagnose it again
    urgent = models.BooleanField(default=False)  # the facts not yet diagnosed include a failure
    viewed_until = models.DateTimeField(null=True)  # someone has its page open, so its verdicts come first
    foldable = models.BooleanField(default=False)  # a crash loop is long enough to need compaction
    version = models.BigIntegerField(default=0)  # grows whenever what is shown changes
    updated_at = models.DateTimeField(db_index=True)

    made_by = models.IntegerField(default=versions.of_verdicts, db_default=0)
    stamped_version = models.BigIntegerField(null=True)  # `version`, when `made_by` was last known to be true
    redo_after = models.DateTimeField(null=True)  # set while a worker redoes it, or after a redo failed
    redone_at = models.DateTimeField(null=True)  # when an upgrade may last have changed its verdict
    # an upgrade kept the old verdict, since the evidence had expired
    verdict_kept = models.BooleanField(default=False, db_default=False)

    state = LiteralField(State, default="pending")
    attention = models.SmallIntegerField(default=0)  # a history.digest.Attention
    created_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    active_at = models.DateTimeField()  # its latest creation, incident or end
    owner = models.TextField(default="")
    labels = models.JSONField(default=dict)
    replicas = models.IntegerField(default=0)
    gpus = models.IntegerField(default=0)
    category = LiteralField(Category, default="")  # of the latest incident
    blame = LiteralField(Blame, default="")
    run_id = models.TextField(default="", db_index=True)  # shared by the attempts of a run
    attempt = models.IntegerField(null=True)
    search = models.TextField(default="")  # in lower case: name, owner, run ids, and the incidents' pods and errors
    digest_data = models.TextField(default="")

    objects = JobQuerySet.as_manager()

    class Meta:
        # No index begins with `cluster`: SQLite would assume that it is selective, and scan the table through it.
        constraints = [models.UniqueConstraint(fields=["uid", "cluster"], name="job_identity")]
        indexes = [
            models.Index(fields=["-attention", "-active_at"], name="job_by_attention"),
            models.Index(fields=["namespace", "name"], name="job_by_name"),
            models.Index(fields=["-created_at", "-id"], name="job_by_creation"),
            models.Index(fields=["namespace", "-created_at"], condition=models.Q(state="succeeded"), name="good_runs"),
            models.Index(fields=["id"], condition=models.Q(foldable=True), name="job_foldable"),
            models.Index(fields=["-made_by", "-attention", "-active_at"], name="job_by_maker"),
            models.Index(fields=["id"], condition=JOB_OVERWRITTEN, name="job_overwritten"),
            # A covering index, with which history.fleet.rollups finds the jobs that have changed.
            models.Index(fields=["id", "version", "cluster", "namespace"], name="job_versions"),
            # A covering index for the job list's counts and menus.
            models.Index(
                fields=["namespace", "owner", "kind", "cluster", "state", "attention", "version"], name="job_facets"
            ),
        ]

    @property
    def digest(self) -> Digest:
        return decode(self.digest_data, Digest)

    @property
    def folds(self) -> list[CompactedRange]:
        return decode(self.folds_data, list[CompactedRange])


class SavedVerdict(models.Model):
    """Separate from Job, to keep that table's rows narrow."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="saved")
    verdict_data = models.TextField()
    timeline_data = models.TextField()
    # For a corrected job that has ended: its uncorrected diagnosis, so that undo works after its logs have expired.
    uncorrected_data = models.TextField(default="", db_default="")

    @property
    def verdict(self) -> Verdict:
        return decode(self.verdict_data, Verdict)

    @property
    def timeline(self) -> Timeline:
        return decode(self.timeline_data, Timeline)


class Incident(models.Model):
    """An incident's first failure, copied from the verdict for questions that span jobs."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="incidents")
    incident_id = models.TextField()
    at = models.DateTimeField(db_index=True)
    category = LiteralField(Category)
    blame = LiteralField(Blame)
    confidence = LiteralField(Confidence)
    actor = models.TextField()
    pod = models.TextField()
    node = models.TextField()
    message = models.TextField()
    fingerprint = models.TextField()
    unrecognised = models.BooleanField(default=False, db_default=False)
    corrected_by = models.TextField(default="", db_default="")
    said_confidence = LiteralField(Confidence, default="", db_default="")  # our confidence before the correction

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "incident_id"], name="incident_identity")]


class Fact(models.Model):
    """All that is known of one Kubernetes object.

    A fact with no job is about a node, or is an orphan that waits for its owner since `parked_at`.
    """

    class Type(models.TextChoices):
        POD = "pod"
        CONTROLLER = "controller"
        EVENT = "event"
        NODE = "node"
        NODE_EVENT = "node_event"
        SLICE = "slice"

    OF_NODES = (Type.NODE, Type.NODE_EVENT, Type.SLICE)  # these belong to no job, and `name` is their node's

    cluster = models.TextField()
    uid = models.TextField()
    type = models.TextField(choices=Type)
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="facts")
    kind = models.TextField()
    namespace = models.TextField()
    name = models.TextField()  # for an event, that of the object it is about
    parent_uid = models.TextField()  # its owner, or the object that an event is about
    node = models.TextField()  # where a pod ran
    gone = models.BooleanField(default=False)
    parked_at = models.DateTimeField(null=True)
    updated_at = models.DateTimeField()
    data = models.TextField()
    made_by = models.IntegerField(default=versions.of_objects, db_default=0)  # the oldest version merged into it

    class Meta:
        constraints = [models.UniqueConstraint(fields=["uid", "cluster"], name="fact_identity")]
        indexes = [
            models.Index(fields=["name"], name="fact_by_name"),
            models.Index(fields=["made_by"], name="fact_by_maker"),
            models.Index(fields=["node"], name="pod_by_node", condition=models.Q(type="pod")),
            models.Index(fields=["kind"], name="open_fact", condition=models.Q(gone=False)),
            models.Index(fields=["parent_uid"], name="parked_fact", condition=models.Q(parked_at__isnull=False)),
        ]

    @property
    def fact(self) -> facts.Fact:
        return decode_fact(self.data)


class Snapshot(models.Model):
    """The pruned, masked object at one meaningful change: a line of an exported watch.jsonl."""

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="snapshots")
    type = models.TextField()
    at = models.FloatField(null=True)
    object = models.TextField()
    made_by = models.IntegerField(default=versions.of_objects, db_default=0)

    class Meta:
        indexes = [models.Index(fields=["made_by"], name="snapshot_by_maker")]


class LogQuerySet(models.QuerySet["Log"]):
    def without_text(self) -> "LogQuerySet":
        """Defers loading each log's `text` until it is used."""
        return self.defer("plain_text", "compressed_text")

    def update(self, **values: Any) -> int:
        """Also accepts `text`, as the model does."""
        if "text" in values:
            values |= {"plain_text": "", "compressed_text": compress(values.pop("text"))}
        return super().update(**values)


class Log(models.Model):
    """The masked tail of one container run's log, or the reason that we have none. SQL cannot search its `text`."""

    FACT_COLUMNS = ("pod", "pod_uid", "container", "restart", "summary_data", "missing", "expired", "checked")

    job = models.ForeignKey(Job, models.CASCADE, related_name="logs")
    pod = models.TextField()
    pod_uid = models.TextField()
    container = models.TextField()
    restart = models.IntegerField()
    compressed_text = models.BinaryField(null=True)
    plain_text = models.TextField(default="", db_column="text")  # only release 0.1 fills it
    summary_data = models.TextField(default="{}")
    missing = models.TextField(default="")
    expired = models.BooleanField(default=False)  # retention deleted its text, and kept its summary
    checked = models.FloatField(null=True)  # as in LogFact: None once the run has ended and the tail is final
    saved_at = models.DateTimeField(auto_now=True)
    made_by = models.IntegerField(default=versions.of_summaries, db_default=0)
    stamped_at = models.DateTimeField(null=True)  # `saved_at`, when `made_by` was written

    objects = LogQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "pod_uid", "container", "restart"], name="log_identity")]
        indexes = [
            models.Index(fields=["made_by"], name="log_by_maker"),
            models.Index(fields=["id"], condition=LOG_OVERWRITTEN, name="log_overwritten"),
        ]

    @property
    def text(self) -> str:
        """Decompressed on each access, so that a row in memory stays small.

        Release 0.1 ignores `compressed_text` when it overwrites or empties a log, so its columns take precedence.
        """
        if self.plain_text or self.missing:
            return self.plain_text
        return decompress(self.compressed_text)

    @text.setter
    def text(self, text: str) -> None:
        self.plain_text, self.compressed_text = "", compress(text)

    @property
    def fact(self) -> facts.LogFact:
        return self.fact_of(*(getattr(self, column) for column in self.FACT_COLUMNS))

    @staticmethod
    def fact_of(
        pod: str, pod_uid: str, container: str, restart: int, summary: str, missing: str, expired: bool,
        checked: float | None,
    ) -> facts.LogFact:  # fmt: skip
        """Builds the fact from FACT_COLUMNS, which is faster for a large job than making a model of each row."""
        return facts.LogFact(
            pod=pod,
            pod_uid=pod_uid,
            container=container,
            restart=restart,
            summary=decode(summary, Summary),
            missing="" if expired else missing,
            expired=expired,
            checked=checked,
        )


class Document(models.Model):
    """An error document. One that is overwritten in its bucket is kept in each version that we saw."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="documents")
    checksum = models.TextField()
    data = models.TextField()
    saved_at = models.DateTimeField(auto_now_add=True)
    made_by = models.IntegerField(default=versions.of_summaries, db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "checksum"], name="document_identity")]
        indexes = [models.Index(fields=["made_by"], name="document_by_maker")]

    @property
    def fact(self) -> facts.DocumentFact:
        return decode(self.data, facts.DocumentFact)


INPUT_TIME = "input-time"  # the source of the attachment that holds `JobFacts.saved_at`


class Attachment(models.Model):
    """Extra evidence about a job, such as GPU metrics. It is loaded, exported and deleted with the job."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="attachments")
    source = models.TextField()
    key = models.TextField()
    data = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "source", "key"], name="attachment_identity")]

    @property
    def fact(self) -> facts.Attachment:
        return facts.Attachment(self.source, self.key, msgspec.json.decode(self.data))


class AppliedSite(models.Model):
    """One row that describes the site file behind the stored verdicts: see history.site_changes."""

    rules = models.JSONField(default=dict)  # each rule's checksum, with a few of its words
    used_at = models.DateTimeField(default=timezone.now)  # when a worker last had this file
    changed = models.JSONField(default=list)  # the words of the rules that differ from the previous file
    next_job = models.BigIntegerField(default=0)  # jobs from this id down have not yet been searched for those words


class Gap(models.Model):
    """A period in which a namespace was not watched. An empty namespace means the whole cluster."""

    cluster = models.TextField()
    namespace = models.TextField(default="")
    start = models.DateTimeField()
    end = models.DateTimeField(db_index=True)
    lost = models.BooleanField()
