"""What diagnosis concludes. `Verdict` is a job in the REST API and in `explain --json`: fields may only be added."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from diagnosis.categories import Blame, Category
from diagnosis.facts import Spent
from diagnosis.goodput.figures import Cost, Goodput, Phase
from diagnosis.logs.summary import Details, Gpu, Location

# unknown: the evidence shows neither a failure nor what the job is doing. It occurs only for jobs read from files.
State = Literal["pending", "suspended", "running", "restarting", "succeeded", "failed", "deleted", "unknown"]
Confidence = Literal["high", "medium", "low"]
# elsewhere: not on that node. later: once a service is back, or there is room.
Retry = Literal["now", "elsewhere", "later", "no", "unknown"]
Severity = Literal["info", "warning", "critical"]
Source = Literal["log", "exit", "event", "condition", "node", "document", "spec", "missing", "person"]
# cause: it also failed by itself. unexplained: it failed, and nothing says why.
AffectedRole = Literal["cause", "victim", "unexplained", "torn_down"]
SpanKind = Literal["pending", "starting", "running", "backoff", "suspended", "unwatched"]
FINISHED: tuple[State, ...] = ("succeeded", "failed", "deleted")


class Step(Struct, kw_only=True):
    """One step of reasoning, and the evidence that it rests on."""

    source: Source
    text: str
    at: datetime | None = None
    pod: str | None = None
    pod_uid: str | None = None
    container: str | None = None
    restart: int | None = None
    line: int | None = None
    document: str | None = None
    rule: str | None = None  # the id of the rule that added it, as `firstfault rules` lists them


class Rival(Struct, kw_only=True):
    """Another failure that may have been the first."""

    pod: str | None = None
    pod_uid: str | None = None
    rank: int | None = None
    category: Category
    message: str
    at: datetime | None = None
    settled_by: str  # what evidence would decide between the two


class OriginalAnswer(Struct):
    """firstfault's own answer for an incident, at the time when it was corrected."""

    pod: str | None
    category: Category
    confidence: Confidence


class Correction(Struct, kw_only=True):
    """A person's correction of what failed first. `pod` is null if no single pod is at fault."""

    id: str
    by: str
    at: datetime
    pod: str | None
    category: Category
    note: str
    said: OriginalAnswer


class FirstFailure(Struct, kw_only=True):
    pod: str | None = None
    pod_uid: str | None = None
    replica: str | None = None
    node: str | None = None
    category: Category
    blame: Blame
    message: str
    confidence: Confidence
    evidence: list[Step]
    at: datetime | None = None
    exit_code: int | None = None
    actor: str | None = None  # who removed the pod
    advice: str = ""  # what to do, or what would have prevented it
    node_labels: dict[str, str] = {}  # as of the fault
    tied_with: list[str] = []  # pods that failed by themselves too close in time to order
    same_error_pods: int = 1
    by_elimination: bool = False  # no evidence shows the fault itself, so late evidence may well change this
    fingerprint: str = ""  # equal for the same error, ignoring addresses, ranks and times
    retry: Retry = "unknown"  # whether a retry will help
    # Each of these is None where the evidence does not give it.
    rank: int | None = None
    local_rank: int | None = None
    gpu: Gpu | None = None
    location: Location | None = None
    details: Details | None = None
    rival: Rival | None = None
    runbook: str | None = None  # a link, from the site's rule for this error
    unrecognised: bool = False  # `message` is a line of a log that no signature or rule knows
    correction: Correction | None = None  # if set, the pod and the category come from it


class Affected(Struct, kw_only=True):
    """A pod that went down in an incident without being its origin."""

    pod: str
    pod_uid: str | None
    replica: str
    node: str | None
    role: AffectedRole
    category: Category
    message: str
    at: datetime | None
    exit_code: int | None = None
    container: str | None = None
    restart: int | None = None
    line: int | None = None  # of the error in that run's log


class RankGroup(Struct, kw_only=True):
    """The ranks that ended in the same way in one incident."""

    ranks: str  # such as "0-12, 14-63"
    count: int
    role: AffectedRole
    category: Category
    message: str
    # Where the lowest of them logged it.
    pod: str
    pod_uid: str
    container: str
    restart: int
    line: int | None


class Incident(Struct, kw_only=True):
    id: str
    number: int  # from 1
    began_at: datetime | None
    recovered_at: datetime | None  # when all the affected replicas had started again
    first_failure: FirstFailure
    victims: list[Affected]
    torn_down: list[Affected]
    counted: int = 0  # retries that it spent
    uncounted: int = 0
    ended_job: bool = False
    rank_groups: list[RankGroup] = []  # causes first
    cost: Cost | None = None  # None if the job's logs show no steps
    diagnosed: FirstFailure | None = None  # our own answer, if a person has corrected it


class Budget(Struct, kw_only=True):
    name: str
    limit: int | None
    counted: int
    fails_at: int | None
    rule: str
    published: int | None = None  # the controller's own number
    difference: str | None = None  # why `published` differs from `counted`


class Count(Struct):
    at: datetime
    counted: int


class Retries(Struct, kw_only=True):
    limit: int | None = None
    counted: int = 0
    fails_at: int | None = None
    uncounted: int = 0
    unlimited: bool = False
    exact: bool = True  # if not, `counted` is a lower bound
    countable: bool = True  # if not, `rule` says why
    incidents_left: int | None = None  # how many more the job survives; at 0, the next one ends it
    rule: str
    budgets: list[Budget] = []
    history: list[Count] = []
    by_blame: dict[Blame, int] = {}  # of the retries that incidents spent


class Finding(Struct, kw_only=True):
    code: str
    severity: Severity
    message: str
    advice: str  # a sentence
    fix: str  # YAML or a command, ready to paste
    evidence: list[Step] = []


class Run(Struct, kw_only=True):
    """The task that this job is one attempt at."""

    system: Literal["flyte", "metaflow", "argo"]
    key: str  # equal for all attempts in a namespace
    name: str
    attempt: int | None  # from 1
    ids: dict[str, str]  # such as project, domain and execution


class Progress(Struct, kw_only=True):
    """How far training has got. Each field is None where the logs do not give it."""

    step: int | None = None  # the latest, as the trainer counts it
    total_steps: int | None = None
    loss: float | None = None  # None too while it is NaN or infinite
    seconds_per_step: float | None = None  # recent, without pauses
    at: datetime | None = None  # when `step` was done
    checkpoint_step: int | None = None  # the latest that is known to be complete
    steps_redone: int | None = None  # over all restarts
    # Only where the job says so itself, as a TrainJob can in its status.
    percent_done: int | None = None
    seconds_left: int | None = None


class Verdict(Struct, kw_only=True):
    kind: str
    namespace: str
    name: str
    uid: str
    state: State
    reason: str = ""  # the controller's own reason for how it ended
    created_at: datetime | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    replicas: int = 0
    gpus: int = 0
    run: Run | None = None
    first_failure: FirstFailure | None = None
    latest_failure: FirstFailure | None = None
    incidents: list[Incident] = []  # for a long loop, only the first and the latest
    incident_count: int = 0
    retries: Retries
    findings: list[Finding] = []
    progress: Progress | None = None
    goodput: Goodput | None = None
    detached_corrections: list[Correction] = []  # of incidents that are no longer listed

    @property
    def corrections(self) -> list[Correction]:
        applied = (each.first_failure.correction for each in self.incidents)
        return [*filter(None, applied), *self.detached_corrections]


class Span(Struct, kw_only=True, omit_defaults=True):
    kind: SpanKind
    start: datetime
    end: datetime | None  # None while it lasts
    pod: str | None = None
    pod_uid: str | None = None
    node: str | None = None
    restart: int | None = None
    text: str = ""


class Mark(Struct, kw_only=True, omit_defaults=True):
    kind: Literal["cause", "victim", "unexplained", "torn_down", "eviction", "node", "succeeded", "job"]
    at: datetime
    text: str
    first: bool = False  # the first failure of its incident
    category: Category | None = None
    incident: str | None = None
    pod: str | None = None
    pod_uid: str | None = None


class Lane(Struct):
    replica: str
    spans: list[Span]
    marks: list[Mark]


class Timeline(Struct):
    lanes: list[Lane] = []
    marks: list[Mark] = []  # of the job itself
    spans: list[Span] = []  # across all lanes: suspended and unwatched
    phases: list[Phase] = []  # what the job's GPUs were used for, over time


class Diagnosis(Struct):
    verdict: Verdict
    timeline: Timeline
    recheck_at: float | None = None  # when time alone may change the verdict
    spent: dict[str, Spent] = {}  # by budget, for compaction
