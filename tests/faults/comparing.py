"""Holds what a disturbed installation has stored against what an undisturbed one has."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from diagnosis.logs import omissions
from history.compression import decompress
from ingest.watch.timestamping import STALL_SECONDS
from tests.faults.scenarios import NOISE

GAP_MARGIN = 1  # stamps are whole seconds


@dataclass
class Stored:
    """Of one job."""

    verdict: dict
    exits: dict = field(default_factory=dict)  # by (pod UID, restart), as are the next two
    logs: dict = field(default_factory=dict)  # complete tails
    missing: set = field(default_factory=set)  # or shown as lacking its start or its end
    gone: dict = field(default_factory=dict)  # by pod UID
    unwatched: bool = False

    @property
    def causes(self):
        return [(i["first_failure"]["pod_uid"], i["first_failure"]["category"]) for i in self.verdict["incidents"]]

    @property
    def confident_causes(self):
        sure = (incident["first_failure"]["confidence"] == "high" for incident in self.verdict["incidents"])
        return {cause for cause, is_sure in zip(self.causes, sure, strict=True) if is_sure}

    @property
    def counts(self):
        retries = {key: self.verdict["retries"][key] for key in ("limit", "counted", "uncounted", "fails_at", "exact")}
        return retries | {"incidents": len(self.causes)}

    @property
    def details(self):
        return [
            (i["first_failure"]["confidence"], i["counted"], sorted((v["pod"], v["role"]) for v in i["victims"]))
            for i in self.verdict["incidents"]
        ]

    @property
    def last_step(self):
        return (self.verdict.get("progress") or {}).get("step")

    def is_past_fetching(self, run):
        """The kubelet serves a pod's last two runs."""
        pod, restart = run
        return self.gone[pod] or (pod, restart + 2) in self.exits


def read(installation):
    """Each diagnosed job, by UID."""
    by_id, by_uid = defaultdict(lambda: Stored({})), {}
    saved = "SELECT job_id, verdict_data, timeline_data FROM history_savedverdict"
    for job, verdict, timeline in installation.rows(saved):
        by_id[job].verdict = json.loads(verdict)
        by_id[job].unwatched = any(span["kind"] == "unwatched" for span in json.loads(timeline)["spans"])
        by_uid[by_id[job].verdict["uid"]] = by_id[job]
    for job, uid, gone, data in installation.rows(
        "SELECT job_id, uid, gone, data FROM history_fact WHERE type = 'pod'"
    ):
        by_id[job].gone[uid] = bool(gone)
        runs = json.loads(data).get("runs", [])
        by_id[job].exits |= {(uid, run["restart"]): run["exit_code"] for run in runs if "exit_code" in run}
    logs = "SELECT job_id, pod_uid, restart, compressed_text, missing, checked FROM history_log"
    for job, uid, restart, compressed, missing, checked in installation.rows(logs):
        if missing or checked:
            by_id[job].missing.add((uid, restart))
        else:
            by_id[job].logs[uid, restart] = _without_noise(text := decompress(compressed))
            if omissions.UNFETCHED in text:  # its pod may have gone before the rest was fetched
                by_id[job].missing.add((uid, restart))
    return by_uid


def _without_noise(text):
    """How much of it an excerpt keeps depends on how the log arrived."""
    return "\n".join(line for line in text.split("\n") if NOISE not in line and omissions.PREFIX not in line)


def lost_gaps(installation):
    gaps = installation.rows('SELECT start, "end" FROM history_gap WHERE lost')
    return [(start.timestamp(), end.timestamp()) for start, end in gaps]


def judge(scenario, whole, got, gaps):
    """Returns which promise holds for the job, or raises AssertionError."""
    if got is None:
        # Its pods may outlast the gap, but nothing then tells whose they were.
        within = scenario.deleted and any(a - GAP_MARGIN <= scenario.began and scenario.deleted <= b for a, b in gaps)
        assert within, (
            f"it is not stored, though it lived from {scenario.began} to {scenario.deleted} and gaps are {gaps}"
        )
        return "came and went in a lost gap"
    if any(a - GAP_MARGIN <= scenario.ended and scenario.began - GAP_MARGIN <= b for a, b in gaps):
        _judge_after_a_gap(scenario, whole, got, gaps)
        return "touched by a lost gap"
    _same("state", got.verdict["state"], whole.verdict["state"])
    _same("pods", got.gone, whole.gone)
    _same("exits", got.exits, whole.exits)
    _same("counts", got.counts, whole.counts | {"exact": _should_be_exact(scenario, whole, got, gaps)})
    lacking = {run for run in whole.exits if run in whole.logs and got.logs.get(run) != whole.logs[run]}
    for run in lacking:
        assert run in got.missing, f"the log of {run} is neither whole nor shown as missing"
        assert whole.is_past_fetching(run), f"the log of {run} is missing, and could still be fetched"
    if any("Traceback" in whole.logs[run] for run in lacking):
        _not_confidently_wrong(whole, got)
        return "lacks a traceback whose pod went unwatched"
    _same("causes", got.causes, whole.causes)
    _same("confidence, cost and victims", got.details, whole.details)
    if not lacking and whole.verdict["state"] == "failed":
        _same("the last step", got.last_step, whole.last_step)
    return "equal"


def _should_be_exact(scenario, whole, got, gaps):
    """A job outlives its scenario: it runs on, or its controller takes a moment to end it."""
    later = [start for start, _ in gaps if scenario.ended < start]
    if not later or not whole.counts["exact"]:
        return whole.counts["exact"]
    if whole.verdict["ended_at"] is None:
        return False
    # Each installation dates the end by its own receipt, so either answer is right for a gap that follows at once.
    ended = datetime.fromisoformat(whole.verdict["ended_at"]).timestamp()
    return got.counts["exact"] or min(later) > ended + STALL_SECONDS + GAP_MARGIN


def _judge_after_a_gap(scenario, whole, got, gaps):
    if not (scenario.deleted and got.verdict["state"] == "deleted"):
        _same("state", got.verdict["state"], whole.verdict["state"])
    assert got.gone.items() <= whole.gone.items(), "a pod that is gone was left open, or the reverse"
    assert got.exits.items() <= whole.exits.items(), "an exit was made up"
    _not_confidently_wrong(whole, got)
    if got.counts["exact"]:
        assert not any(scenario.began + 2 < b and a < scenario.ended - 5 for a, b in gaps), "its count passes for exact"
        _same("the count", got.counts["counted"], whole.counts["counted"])
    assert got.counts["counted"] <= whole.counts["counted"], "its count is too high"


def _not_confidently_wrong(whole, got):
    assert got.confident_causes <= set(whole.causes), f"it is sure of {got.confident_causes}, not of {whole.causes}"


def _same(what, got, expected):
    assert got == expected, f"{what}: {got}, but undisturbed {expected}"


def untold(installation, jobs):
    """What Slack lacks: alerts that pass for sent, and those expected for a failure or a running job's incident."""
    expected = {
        (job.verdict["name"], "failed" if job.verdict["state"] == "failed" else "incident")
        for job in jobs.values()
        if job.verdict["state"] == "failed" or (job.verdict["state"] == "running" and job.causes)
    }
    raised = installation.rows(
        """SELECT name, a.kind, status, headline FROM alerts_alert a JOIN history_job j ON j.id = job_id
           WHERE status != 'dropped'"""
    )
    messages = [(message.headline, message.text) for message in list(installation.slack.messages)]
    arrived, lost = set(), set()
    for name, kind, status, headline in raised:
        texts = [text for told, text in messages if status in ("sent", "merged") and told.endswith(headline)]
        # A digest lists ten jobs, and counts the rest.
        if any(f"/{name}" in text or " more." in text for text in texts):
            arrived.add((name, kind))
        elif status != "pending":  # a repeat may be held back for many minutes
            lost.add((name, kind))
    return [f"{name}: no {kind} alert has arrived" for name, kind in sorted((expected - arrived) | lost)]
