"""The few things in a log that diagnosis needs. Small enough to keep for every container run.

Summaries are stored as JSON, so a field that was renamed keeps its stored name through `field(name=...)`.
"""

from typing import Literal

from msgspec import Struct, field

from diagnosis.categories import Category

Figure = int | float | str
Details = dict[str, Figure]  # figures from an error, such as the bytes asked for
LostStart = Literal["", "unfetched", "rotated"]


class Peer(Struct, frozen=True, omit_defaults=True):
    """Another process, in whatever terms the log names it."""

    host: str | None = None
    ip: str | None = None
    replica: str | None = None  # as in `ps-0`
    rank: int | None = None


class Location(Struct, frozen=True):
    """The innermost frame of the job's own code, or else the innermost frame."""

    file: str
    line: int
    function: str


class Gpu(Struct, frozen=True):
    """A GPU as the error names it."""

    index: int | None = None
    uuid: str | None = None
    pci: str | None = None


class Place(Struct, frozen=True, omit_defaults=True):
    """Where within a pod something happened. Any part may be unknown."""

    rank: int | None = None
    local_rank: int | None = None
    gpu: Gpu | None = None
    location: Location | None = None


class LoggedError(Struct, frozen=True, omit_defaults=True):
    """The line of a log that best explains how an attempt ended.

    Its role is `cause` if the process failed by itself, and `victim` if it failed because of a peer. It is `bystander`
    if only the launcher logged that it lost the rendezvous, which also happens in a hung pod. It is `stopped` if the
    process got a SIGTERM before anything else went wrong.
    """

    role: Literal["cause", "victim", "bystander", "stopped"]
    category: Category
    message: str
    line: int  # from 1
    at: float | None = None  # when the error began to print, by the node's clock
    ambiguous: bool = field(default=False, name="doubtful")  # it has another possible explanation
    # For a cause, the host on which it died, if the log gathers several pods' output. For a victim, the peer it lost.
    peer: Peer | None = None
    place: Place = Place()
    details: tuple[tuple[str, Figure], ...] = ()
    rule: str = ""  # the id of the rule that chose this line
    signature: str = ""  # the id of the signature or STRUCTURE rule that recognised it
    own_error: bool = False  # its type, or where it was raised, shows a mistake in the job's code
    doubt: str = ""  # why it is ambiguous. If it is not ambiguous, only the blame is in doubt

    @property
    def doubtful(self) -> bool:
        """Its name in release 0.1."""
        return self.ambiguous


class Outcome(Struct, frozen=True, omit_defaults=True):
    """The ranks of one log that ended in the same way.

    cause, victim: they logged an error of their own, or one that a peer caused.
    failed: they logged no error, and their launcher says that they failed.
    stopped: they logged no error, and were told to stop.
    finished: their launcher says that they exited with code 0.
    """

    ranks: tuple[int, ...]
    role: Literal["cause", "victim", "failed", "stopped", "finished"]
    category: Category
    message: str
    line: int  # of the lowest rank


class Processes(Struct, frozen=True, omit_defaults=True):
    """The training processes of one attempt, as far as one log shows them."""

    ranks: tuple[int, ...] = ()
    first_rank: int | None = None  # the rank whose local rank is 0
    reported: int = 0  # how many the launcher lists, if it lists all that had not succeeded
    hosts: tuple[tuple[str, tuple[int, ...]], ...] = ()  # the ranks on each host, if the log gathers several pods
    outcomes: tuple[Outcome, ...] = ()
    may_hide_errors: bool = False  # a victim's error has no rank, or the log may begin after some of the errors
    teed: bool = False  # torchrun passes their output on, and may have been told to show only one local rank's
    succeeded: bool = False  # the launcher says that they all did


class FailedAttempt(Struct, frozen=True, omit_defaults=True):
    """One attempt of the training processes that went wrong. torchrun may make several in one container run."""

    logged_error: LoggedError = field(name="clue")
    # A launcher or Flyte declared the failure, so it stands whatever the container's exit code.
    declared: bool = False
    restarted: bool = False  # the launcher then started the processes again
    processes: Processes = Processes()

    @property
    def clue(self) -> LoggedError:
        """Its name in release 0.1."""
        return self.logged_error


class CollectiveCount(Struct, frozen=True):
    """NCCL's count of collectives for one rank of one process group."""

    group: str
    rank: int
    enqueued: int
    line: int
    is_global: bool = True  # if not, `rank` counts only within the group
    attempt: int = 0  # how many times the launcher had started its processes again
    completed: int | None = None


class Summary(Struct, frozen=True, omit_defaults=True):
    failed_attempts: tuple[FailedAttempt, ...] = field(default=(), name="rounds")
    progress: tuple[CollectiveCount, ...] = ()
    ranks: tuple[int, ...] = ()  # the global ranks that appear in this log
    lines: int = 0
    last_line: str = ""  # shown for an exit that no error explains
    first_at: float | None = None
    last_at: float | None = None
    # Set only if no attempt failed. It counts only if the program is known to have failed.
    trailing_error: LoggedError | None = field(default=None, name="last_words")
    processes: Processes = Processes()  # those of the last attempt, if nothing went wrong in it
    lost_start: LostStart = ""  # why the log's start is missing, if a cause may be there

    @property
    def rounds(self) -> tuple[FailedAttempt, ...]:
        """Its name in release 0.1."""
        return self.failed_attempts
