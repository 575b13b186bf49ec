"""The other processes that a log names: the peer that a victim lost, and each rank's count of collectives."""

import re

from diagnosis.logs.lines import Line
from diagnosis.logs.summary import CollectiveCount, Peer

_IP = r"(?P<ip>\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7})"
_LOST = (
    r"/job:jax_worker/replica:\d+/task:(?P<rank>\d{1,7})",
    r"(?:remote target|from worker:|[Tt]ask) /job:(?P<job>(?!localhost)\w+)/(?:replica:\d+/)?task:(?P<task>\d+)",
    rf"(?:by peer |[Rr]ead error |remote=|writev? |[Cc]onnect )\[{_IP}\]",
    rf"(?:from|to|peer) {_IP}<",
    r"remote peer (?P<host>[\w.-]+)<",
    r"Ranks? (?P<rank>\d{1,7}) failed to pass",
    r"Connection to (?P<host>[\w.-]+) closed by remote|Remote daemon: \S+ on node (?P<node>[\w.-]+)",
    r"Peer host: +(?P<host>[\w.-]+)",
    r"/job:(?P<job>\w+)/replica:\d+/task:(?P<task>\d+)\S* (?:is down|current incarnation)",
    rf"\b(?:ip|IP address): {_IP}",
)
_RANKS = (r"\[rank(\d{1,7})\]", r",(\d{1,7})\] ?<std", r"rank +: (\d{1,7}) \(local_rank")
_COUNTERS = r"(?i)last enqueued (?:NCCL )?work: (-?\d{1,18}),.{0,80}?last completed (?:NCCL )?work: (-?\d{1,18})"
_GROUP = r"\[(?:PG (?:ID )?(\d+)(?: PG GUID ([^\s(]+))?[^\]]{0,80}? )?Rank (\d{1,7})\]"


def lost(text: str) -> Peer | None:
    """The peer that a victim's error names. `text` may include the lines after the error."""
    for pattern in _LOST:
        if found := re.search(pattern, text):
            named = found.groupdict()
            host = named.get("host") or named.get("node")
            ip = named.get("ip") or (host if host and host.replace(".", "").isdigit() else None)
            if ip and (ip.startswith("127.") or ip == "::1"):
                return None
            return Peer(
                host=None if ip else host,
                ip=ip,
                replica=f"{named['job']}-{named['task']}" if "job" in named else None,
                rank=int(named["rank"]) if "rank" in named else None,
            )
    return None


def ranks(text: str) -> tuple[int, ...]:
    patterns = [pattern for pattern, word in zip(_RANKS, ("[rank", "<std", "(local_rank"), strict=True) if word in text]
    return tuple(sorted({int(rank) for pattern in patterns for rank in set(re.findall(pattern, text))}))


def progress(line: Line) -> CollectiveCount | None:
    if "enqueued" not in line.text:
        return None
    counters, group = re.search(_COUNTERS, line.text), re.search(_GROUP, line.text)
    if not counters or not group:
        return None
    # Each process numbers its groups by itself, so only the GUID means the same group on every rank.
    name = group[2] or group[1] or "0"
    is_global = bool(line.rank or line.task) or name == "0"
    rank = int(line.rank or line.task or group[3])
    return CollectiveCount(name, rank, int(counters[1]), line.number, is_global, completed=int(counters[2]))
