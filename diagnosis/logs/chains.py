"""Which of two chained exceptions is the error: the earlier one, or the later one that was raised from it."""

from msgspec.structs import replace

from diagnosis.logs.frames import Link
from diagnosis.logs.matches import Match
from diagnosis.rulebook import RuleSet

_LONGEST = 50  # a longer chain keeps this many of its first exceptions, and its last

CHAINS = RuleSet[[Match, Match, Link], Match]("Which of two chained exceptions is the error?")


def joined(earlier: Match, later: Match, link: Link) -> Match:
    """Joins two chained exceptions into one match. The later is the error, unless a rule chooses the earlier."""
    chosen = CHAINS.first(earlier, later, link) or later
    return replace(
        chosen, began=earlier.began, non_fatal=earlier.non_fatal, chain=earlier.chain[:_LONGEST] + later.chain
    )


@CHAINS.rule("chain-known-to-site")
def known_to_site(earlier: Match, later: Match, link: Link) -> Match | None:
    """An exception that a site's signature knows is the error, unless it is harmless and another followed."""
    if earlier.is_from_site:
        return later if earlier.role == "harmless" else earlier
    return later if later.is_from_site else None


@CHAINS.rule("chain-wrapper")
def wrapper(earlier: Match, later: Match, link: Link) -> Match | None:
    """If one of the two says little, as a wrapper does, the other is the error."""
    if later.weight == "vague":
        return earlier
    return later if earlier.weight == "vague" and earlier.role != "harmless" else None


@CHAINS.rule("chain-ignored")
def ignored(earlier: Match, later: Match, link: Link) -> Match | None:
    """An exception that is chained to a clean exit, or to one that Python ignored, is harmless too."""
    return earlier if earlier.role == "harmless" else None


@CHAINS.rule("chain-raised-again")
def raised_again(earlier: Match, later: Match, link: Link) -> Match | None:
    """If an exception is raised again unchanged, as by a process pool, the original is the error."""
    return earlier if (link, earlier.text, earlier.role) == ("from", later.text, later.role) else None


@CHAINS.rule("chain-launcher-lost-rendezvous")
def launcher_lost_rendezvous(earlier: Match, later: Match, link: Link) -> Match | None:
    """A launcher's report that it lost the rendezvous is preferred to the network error behind it."""
    follows_a_fault = earlier.role == "cause" and link == "during"
    return later if later.role == "bystander" and not follows_a_fault else None


@CHAINS.rule("chain-client-knows-better")
def client_knows_better(earlier: Match, later: Match, link: Link) -> Match | None:
    """An error from a service's client is preferred to the socket error behind it, since only the client names the
    service.
    """
    return later if later.category == "external_service" and not earlier.structure else None


@CHAINS.rule("chain-known-first")
def known_first(earlier: Match, later: Match, link: Link) -> Match | None:
    """If the earlier exception is recognised, it is the error, unless it is ambiguous and the later one has the same
    role and is not.
    """
    if not earlier.is_known:
        return None
    surer = later.is_known and (earlier.weight, later.weight) == ("doubtful", "sure")
    return later if surer and later.role == earlier.role else earlier


@CHAINS.rule("chain-cleanup-finds-peers-gone")
def cleanup_finds_peers_gone(earlier: Match, later: Match, link: Link) -> Match | None:
    """Losing a peer while handling its own exception does not make a process a victim."""
    return earlier if link == "during" and later.role != "cause" and earlier.weight == "sure" else None
