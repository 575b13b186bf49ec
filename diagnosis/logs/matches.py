"""A match is a line that bears on a failure: an exception, or a line that a signature recognises."""

import re

from msgspec import Struct

from diagnosis.categories import Category
from diagnosis.logs.frames import Traceback
from diagnosis.logs.lines import Line
from diagnosis.logs.phrases import Role, Signature, Trait, Weight
from diagnosis.logs.processes import Process

# Linux's numbers, whatever system we run on.
_SIGNALS = {
    "SIGHUP": 1, "SIGINT": 2, "SIGILL": 4, "SIGABRT": 6, "SIGBUS": 7, "SIGFPE": 8, "SIGKILL": 9, "SIGSEGV": 11,
    "SIGTERM": 15,
}  # fmt: skip
_SIGNAL_NAMES = {number: name for name, number in _SIGNALS.items()}
_NUMBERS = re.compile(r"0x[0-9a-f]+|\d+")


class Match(Struct, frozen=True):
    line: Line
    text: str
    process: Process  # the process that wrote it, or the one that a launcher reports on
    role: Role = "cause"
    category: Category = "user_error"
    weight: Weight = "sure"
    signature: Signature | None = None  # None for an exception that matches none
    structure: str = ""  # the rule that recognised it without a signature
    values: dict[str, str] = {}  # what the phrase captured
    began: float | None = None  # the time at which its traceback began
    chain: tuple[Traceback, ...] = ()  # for an exception: its traceback and those chained to it, earliest first
    non_fatal: bool = False  # a warning, or an exception in a side thread: the process may well have survived
    secondary: bool = False  # the launcher says that another process failed before this one
    is_quoted: bool = False  # one rank printed it as another rank's error
    doubt: str = ""  # why a rule found it doubtful
    rule: str = ""  # the id of the rule that chose it

    @property
    def raised(self) -> bool:
        return bool(self.chain)

    @property
    def recognised_by(self) -> str:
        """The id of the signature or STRUCTURE rule that recognised it. Empty for an unknown error."""
        return self.signature.id if self.signature else self.structure

    @property
    def is_known(self) -> bool:
        return self.signature is not None or bool(self.structure)

    @property
    def is_from_site(self) -> bool:
        return self.signature is not None and bool(self.signature.site_id)

    @property
    def trait(self) -> Trait:
        return self.signature.trait if self.signature else ""

    @property
    def is_exit(self) -> bool:
        """Whether it is a launcher's report of a failed process, whatever role a rule has given it since."""
        return self.signature is not None and self.signature.role == "exit"

    @property
    def is_firm(self) -> bool:
        return not self.non_fatal and self.weight != "vague"

    @property
    def is_error(self) -> bool:
        """Whether a process wrote it as it failed."""
        return self.role in ("cause", "victim") and self.is_firm and not self.is_exit

    @property
    def shape(self) -> str:
        """Equal for the same error from different ranks."""
        return _NUMBERS.sub("#", self.text)

    @property
    def signal(self) -> str:
        """The signal that an exit reports: by name or number, as a negative code, or as 128 + n or 256 - n."""
        if named := self.values.get("signal"):
            number = int(named) if named.isdigit() else _SIGNALS.get(named.upper(), 0)
            return _SIGNAL_NAMES.get(number, "")
        code = int(self.values.get("status", "0"))
        if code < 0:
            return _SIGNAL_NAMES.get(-code, "")
        wrapped_around = 240 < code < 255
        return _SIGNAL_NAMES.get(256 - code if wrapped_around else code - 128, "")
