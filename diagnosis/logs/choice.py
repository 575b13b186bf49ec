"""Chooses the line that best explains an attempt's failure. The first rule that finds one decides."""

from collections.abc import Sequence

from msgspec.structs import replace

from diagnosis.logs.matches import Match
from diagnosis.logs.phrases import Role
from diagnosis.rulebook import RuleSet

_PHYSICAL = ("gpu_oom", "host_oom", "shared_memory", "disk_full", "gpu_hardware", "volume")
_JUST_BEFORE = 20  # lines


def _credit(match: Match, rule: str) -> Match:
    return replace(match, rule=rule)


ERROR_CHOICE = RuleSet[[Sequence[Match]], Match]("Which line of a log best explains the failure?", _credit)
FALLBACKS = RuleSet[[Match, Sequence[Match]], Match](
    "Is there a better lead than an error that gives no reason?", _credit
)


def _firm(matches: Sequence[Match], role: Role) -> list[Match]:
    return [match for match in matches if match.role == role and match.is_firm]


def _best(matches: Sequence[Match], role: Role) -> Match | None:
    """The earliest match with that role, preferring a sure one, and then one that is not just a warning."""
    same = [match for match in matches if match.role == role]
    return min(same, key=lambda match: (match.weight != "sure", match.non_fatal), default=None)


@ERROR_CHOICE.rule("log-site-cause")
def site_cause(matches: Sequence[Match]) -> Match | None:
    """A cause that a site's signature knows outranks every other line of the attempt."""
    return next((cause for cause in _firm(matches, "cause") if cause.is_from_site), None)


@ERROR_CHOICE.rule("log-exhaustion")
def exhaustion(matches: Sequence[Match]) -> Match | None:
    """Running out of memory or disk, or a GPU or volume fault, is chosen over an earlier error that is unknown or
    ambiguous. Such a fault often shows first as another error.
    """
    causes = _firm(matches, "cause")
    if not causes or (causes[0].is_known and causes[0].weight == "sure"):
        return None
    return next((cause for cause in causes if cause.weight == "sure" and cause.category in _PHYSICAL), None)


@ERROR_CHOICE.rule("log-first-cause")
def first_cause(matches: Sequence[Match]) -> Match | None:
    """The earliest error that a process had by itself is chosen, even if its victims logged theirs before it."""
    return min(_firm(matches, "cause"), key=lambda cause: cause.is_quoted, default=None)


@ERROR_CHOICE.rule("log-first-victim")
def first_victim(matches: Sequence[Match]) -> Match | None:
    """If no process failed by itself, the first report of a lost peer or a timeout is chosen."""
    return _best(_firm(matches, "victim"), "victim")


@ERROR_CHOICE.rule("log-vague-cause")
def vague_cause(matches: Sequence[Match]) -> Match | None:
    """A wrapper exception, an abort or a warning is chosen as an ambiguous cause. If the program was told to stop, only
    an exception counts.
    """
    causes = [match for match in matches if match.role == "cause"]
    if _best(matches, "stopped"):
        causes = [match for match in causes if match.raised and not match.non_fatal]
    return replace(min(causes, key=_vagueness), weight="doubtful") if causes else None


def _vagueness(match: Match) -> tuple[bool, ...]:
    only_quoted = match.non_fatal and not match.is_known
    bare_abort = match.category == "native_crash" and match.trait != "explains_abort"
    return match.category == "unknown", only_quoted, bare_abort, match.weight == "vague"


@ERROR_CHOICE.rule("log-warning-of-victim")
def warning_of_victim(matches: Sequence[Match]) -> Match | None:
    """A warning of a lost peer is chosen, and marked ambiguous, unless the program was only told to stop."""
    victim = _best(matches, "victim")
    merely_stopped = _best(matches, "stopped") and not _best(matches, "exit")
    return replace(victim, weight="doubtful") if victim and not merely_stopped else None


@ERROR_CHOICE.rule("log-unexplained-exit")
def unexplained_exit(matches: Sequence[Match]) -> Match | None:
    """A launcher's report that a process failed is chosen as an ambiguous cause, unless the program was told to stop
    before it.
    """
    exit, stop = _best(matches, "exit"), _best(matches, "stopped")
    if exit is None or (stop and stop.line.number < exit.line.number):
        return None
    return replace(exit, role="cause", weight="doubtful", doubt="The process logged no error before it exited.")


@ERROR_CHOICE.rule("log-launcher-complaint")
def launcher_complaint(matches: Sequence[Match]) -> Match | None:
    """A launcher's rendezvous error is chosen, and makes the pod a bystander. If that error is vague, a request to stop
    is preferred.
    """
    complaint = _best(matches, "bystander")
    if complaint and complaint.weight == "vague" and _best(matches, "stopped"):
        return None
    return complaint


@ERROR_CHOICE.rule("log-stop")
def stop(matches: Sequence[Match]) -> Match | None:
    """With no error before it, a request to stop is chosen."""
    return _best(matches, "stopped")


@ERROR_CHOICE.rule("log-endless-wait")
def endless_wait(matches: Sequence[Match]) -> Match | None:
    """Failed look-ups that repeat until the log ends make the pod a bystander."""
    waits = [match for match in matches if match.role == "waiting"]
    if len(waits) < 2 and not any(match.trait == "tries_once" for match in waits):
        return None
    latest = max(reversed(waits), key=lambda match: match.trait != "names_no_host")
    return replace(latest, role="bystander", weight="doubtful")


@ERROR_CHOICE.rule("log-launcher-gave-up")
def launcher_gave_up(matches: Sequence[Match]) -> Match | None:
    """A launcher that gives up without a reason has still declared a failure."""
    declared = [match for match in matches if match.role == "declare"]
    if not declared:
        return None
    fullest = max(declared, key=lambda match: len(match.values))
    return replace(fullest, role="cause", weight="doubtful", doubt="The launcher gave up, and does not say why.")


@FALLBACKS.rule("log-last-exception")
def last_exception(logged_error: Match, all_matches: Sequence[Match]) -> Match | None:
    """If a program failed and gave no reason, the last exception that it seemed to survive is the best lead."""
    if logged_error.category != "unknown" or logged_error.raised:
        return None
    earlier = [match for match in all_matches if match.raised and match.role == "cause" and not match.non_fatal]
    doubt = "The program went on after this exception, and then failed without giving a reason."
    return replace(earlier[-1], weight="doubtful", doubt=doubt) if earlier else None


@FALLBACKS.rule("log-reason-for-no-daemons")
def reason_for_no_daemons(logged_error: Match, all_matches: Sequence[Match]) -> Match | None:
    """If mpirun could not start its daemons, the error of ssh just before says why."""
    if logged_error.role != "bystander":
        return None
    failed = (match for match in all_matches if match.trait == "tries_once")
    reason = next((match for match in failed if 0 < logged_error.line.number - match.line.number <= _JUST_BEFORE), None)
    return replace(reason, role="bystander") if reason else None
