"""What must hold however the evidence arrives. Seeded by the recording's name."""

import random
import re
from collections import defaultdict

import msgspec
import pytest
from msgspec.structs import replace

from diagnosis.assembly import assemble
from diagnosis.categories import CATEGORIES
from diagnosis.facts import Fact, LogFact, PodFact
from diagnosis.logs.lines import split_stamp
from diagnosis.logs.reader import summarize
from tests.diagnosis.recorded import BUNDLES, WATCHED, outline, paired, recording, verdicts

CUTS = 12  # for each recording


def parts(name):
    whole = recording(name)
    return [observation.fact for observation in whole.observations], [log.fact for log in whole.logs], whole.documents


def culprits(found):
    return [[(i.first_failure.pod_uid, i.first_failure.category) for i in verdict.incidents] for verdict in found]


def assert_never_confidently_wrong(name, found):
    for truth, verdict in paired(name, found):
        expected, first = truth.get("first_failure"), verdict.first_failure
        if first is None:
            continue
        assert expected, f"{first.category} in a job that did not fail"
        if first.confidence == "high" and first.pod and "pod" in expected:
            assert first.pod == expected["pod"]
        if first.confidence == "high" and first.rank is not None:
            assert first.rank == expected.get("rank", first.rank)
        assert first.blame in {"open", *(CATEGORIES[category].blame for category in expected["category"])}


@pytest.mark.parametrize("name", WATCHED)
def test_duplicates_and_the_interleaving_of_streams_change_nothing(name):
    facts, logs, documents = parts(name)
    chance = random.Random(name)
    streams = defaultdict(list)
    for fact in facts:
        stream = streams[getattr(fact, "kind", type(fact))]
        stream += [fact, chance.choice(stream or [fact])] if chance.random() < 0.3 else [fact]
    turns = [key for key, stream in streams.items() for _ in stream]
    chance.shuffle(turns)
    mixed = [streams[key].pop(0) for key in turns]
    assert verdicts(assemble(mixed, logs[::-1], documents[::-1])) == verdicts(assemble(facts, logs, documents))


# Its three pods die together under restartPolicy Never, so how many "failed before the end" is a matter of order.
@pytest.mark.parametrize("name", [name for name in WATCHED if name != "jaxjob-process-fails"])
def test_streams_that_lag_change_no_cause_victim_or_count(name):
    facts, logs, documents = parts(name)
    expected = outline(verdicts(assemble(facts, logs, documents)))
    for lagging, seconds in (dict.fromkeys(map(type, facts), 1.5) | {object: 8}).items():
        moved = [shift(fact, r"\w*seen", seconds) if isinstance(fact, lagging) else fact for fact in facts]
        assert outline(verdicts(assemble(moved, logs, documents))) == expected, lagging


def shift(value, fields, seconds, shape=Fact):
    text = msgspec.json.encode(value).decode()
    moved = re.sub(rf'("(?:{fields})":)([\d.]+)', lambda found: f"{found[1]}{float(found[2]) + seconds}", text)
    return msgspec.json.decode(moved, type=shape)


@pytest.mark.parametrize("name", WATCHED + BUNDLES)
def test_renaming_pods_does_not_change_the_culprit(name):
    facts, logs, documents = parts(name)
    names = sorted({fact.name for fact in facts if isinstance(fact, PodFact)} | {log.pod for log in logs})
    renamed = {
        old: f"p{number}" for old, number in zip(names, random.Random(name).sample(range(100), len(names)), strict=True)
    }
    pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "^$")

    def rename(value):
        text = pattern.sub(lambda found: renamed[found[0]], msgspec.json.encode(value).decode())
        return msgspec.json.decode(text, type=type(value))

    after = verdicts(assemble(map(rename, facts), [*map(rename, logs)], [*map(rename, documents)]))
    for old, new in zip(verdicts(recording(name).jobs()), after, strict=True):
        expected = [(renamed.get(i.first_failure.pod), i.first_failure.category) for i in old.incidents]
        assert [(i.first_failure.pod, i.first_failure.category) for i in new.incidents] == expected


@pytest.mark.parametrize("name", WATCHED + BUNDLES)
def test_a_node_whose_clock_is_five_seconds_out_does_not_change_the_culprit(name):
    facts, logs, documents = parts(name)
    nodes = {fact.uid: fact.node for fact in facts if isinstance(fact, PodFact) and fact.node}
    expected = culprits(verdicts(assemble(facts, logs, documents)))
    for node in sorted(set(nodes.values())) or sorted({log.pod for log in logs}):
        for seconds in (-5, 5):
            skewed = [shift(f, "started|finished", seconds) if nodes.get(f.uid) == node else f for f in facts]
            on_node = {log.pod for log in logs if nodes.get(log.pod_uid, log.pod) == node}
            own = [
                shift(log, r"\w*at", seconds, LogFact) if nodes.get(log.pod_uid, log.pod) == node else log
                for log in logs
            ]
            written = [shift(d, "at", seconds, type(d)) if d.pod in on_node else d for d in documents]
            found = verdicts(assemble(skewed, own, written))
            if facts:
                assert culprits(found) == expected, (node, seconds)
            else:  # stand-in UIDs depend on times
                assert found[0].first_failure.pod == verdicts(recording(name).jobs())[0].first_failure.pod, (
                    node,
                    seconds,
                )


@pytest.mark.parametrize("name", WATCHED + BUNDLES)
def test_missing_logs_never_make_us_confidently_wrong(name):
    facts, logs, documents = parts(name)
    chance = random.Random(name)
    pods = sorted({log.pod_uid or log.pod for log in logs})
    choices = [set(pods), *({pod} for pod in pods), *({pod for pod in pods if chance.random() < 0.6} for _ in range(4))]
    for lost in choices:
        kept = [log for log in logs if (log.pod_uid or log.pod) not in lost]
        assert_never_confidently_wrong(
            name, verdicts(assemble(facts, kept, [d for d in documents if chance.random() < 0.5]))
        )


def cut(log, at):
    if (log.fact.summary.last_at or 0) <= at:
        return log.fact
    lines = [line for line in log.text.split("\n") if (split_stamp(line)[0] or at + 1) <= at]
    return replace(log.fact, summary=summarize("\n".join(lines))) if lines else None


@pytest.mark.parametrize("name", WATCHED + BUNDLES)
def test_a_recording_cut_short_anywhere_is_never_confidently_wrong(name):
    whole, chance = recording(name), random.Random(name)
    errors = [
        round.logged_error.at + 0.001
        for log in whole.logs
        for round in log.fact.summary.failed_attempts
        if round.logged_error.at
    ]
    times = sorted({observation.at for observation in whole.observations} | set(errors))
    for at in chance.sample(times, min(len(times), CUTS)):
        facts = [observation.fact for observation in whole.observations if observation.at <= at]
        logs = [fact for log in whole.logs if (fact := cut(log, at))]
        assert_never_confidently_wrong(
            name, verdicts(assemble(facts, logs, [d for d in whole.documents if d.at <= at]))
        )


@pytest.mark.parametrize("name", WATCHED)
def test_an_incident_keeps_its_id_as_evidence_arrives(name):
    facts, logs, documents = parts(name)
    final = {incident.id for verdict in verdicts(assemble(facts, logs, documents)) for incident in verdict.incidents}
    for length in random.Random(name).sample(range(len(facts)), min(len(facts), CUTS)):
        assert {
            incident.id for verdict in verdicts(assemble(facts[:length])) for incident in verdict.incidents
        } <= final
