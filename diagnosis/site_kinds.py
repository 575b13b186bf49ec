"""The site file's description of a job kind.

diagnosis.kinds.custom reads jobs by it, and docs/reference/kinds.md explains it.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

_WORD = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"

# A CRD's group must have a dot, so a site file cannot make the chart grant access to Secrets.
Group = Annotated[str, Meta(pattern=rf"^{_WORD}(\.{_WORD}){{1,9}}\Z", description="a CRD's group, such as acme.dev")]
Plural = Annotated[str, Meta(pattern=rf"^{_WORD}\Z", description="a CRD's plural, such as trainruns")]
KindName = Annotated[str, Meta(pattern=r"^([A-Z][A-Za-z0-9]{0,62})\Z", description="a kind, such as TrainRun")]
Label = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w./-]{0,316}\Z", description="a label's key")]
Word = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w./ -]{0,316}\Z", description="a word, such as Failed")]
StatusField = Annotated[str, Meta(pattern=r"^status(\.[\w-]{1,63}){1,8}\Z", description="a path, such as status.phase")]
SpecField = Annotated[str, Meta(pattern=r"^spec(\.[\w-]{1,63}){1,8}\Z", description="a path, such as spec.maxRestarts")]
Limit = Annotated[int, Meta(ge=0, le=10**9, description="a whole number of 0 or more")]


class _Entry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Status(_Entry, frozen=True, kw_only=True):
    """How an object shows a state: by any of these conditions, or by any of these phases."""

    condition: Word | tuple[str, ...] = ()
    status: Literal["True", "False", "true", "false"] = "True"  # of the condition
    phase: Word | tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.condition) == bool(self.phase):
            raise ValueError("give either a condition or a phase")

    @property
    def conditions(self) -> tuple[str, ...]:
        return (self.condition,) if isinstance(self.condition, str) else self.condition

    @property
    def phases(self) -> tuple[str, ...]:
        return (self.phase,) if isinstance(self.phase, str) else self.phase

    @property
    def signs(self) -> set[tuple[str, str]]:
        return {*((each, self.status.lower()) for each in self.conditions), *((each, "") for each in self.phases)}


class SiteRetries(_Entry, frozen=True, kw_only=True):
    count_field: StatusField
    counts: Literal["retries", "failures"] = "retries"  # "failures" includes the one that ends the job
    limit_field: SpecField | None = None
    limit: Limit | None = None  # used if the job sets none
    limit_is: Literal["retries", "attempts"] = "retries"


class SiteKind(_Entry, frozen=True, kw_only=True):
    group: Group
    kind: KindName
    plural: Plural
    name: KindName = ""  # the name to show, if another kind already has this one's
    name_label: Label | None = None
    index_label: Label | None = None
    role_label: Label | None = None
    launcher_role: Word | None = None
    phase_field: StatusField = "status.phase"
    message_field: StatusField = "status.message"
    succeeded: Status | None = None
    failed: Status | None = None
    suspended: Status | None = None
    retries: SiteRetries | None = None

    def __post_init__(self) -> None:
        signs = [sign for status in (self.succeeded, self.failed, self.suspended) if status for sign in status.signs]
        if len(set(signs)) < len(signs):
            raise ValueError("succeeded, failed and suspended must differ in their phase, condition or status")
        if self.launcher_role and not self.role_label:
            raise ValueError("launcher_role needs a role_label")

    @property
    def fields(self) -> list[str]:
        """The paths of the fields that it reads."""
        counting = (self.retries.count_field, self.retries.limit_field) if self.retries else ()
        return [path for path in (self.phase_field, self.message_field, *counting) if path]
