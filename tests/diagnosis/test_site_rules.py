"""A site's signatures and node conditions in verdicts."""

import random
import re

import pytest

from diagnosis import site
from diagnosis.logs.reader import summarize
from tests.diagnosis.scenes import Scene

SITE = """
signatures:
  - id: quarantine
    phrase: node must be quarantined
    category: gpu_hardware
    advice: Page the hardware team.
    runbook: https://wiki.example/quarantine
    retry: later
  - {id: peer-gone, phrase: "acmecomm: peer * is gone", role: victim, category: peer_lost}
  - {id: telemetry, phrase: acme telemetry, role: harmless}
  - {id: store, phrase: "ERROR: acmestore * is full", category: volume, retry: no}
  - {id: slow-rail, phrase: "NCCL INFO rail * disabled", category: network}
node_conditions:
  - {id: burn-in, type: AcmeBurnInPassed, status: False, summary: a failed burn-in, advice: Open a ticket.}
  - {id: odd-polarity, type: AcmeGpuCheck, status: False}
  - {id: known-noise, type: AcceleratedHardwareReady, status: False, reason: DCGMHealthCode*, meaning: nothing}
"""
FRAMES = 'Traceback (most recent call last):\n  File "/app/train.py", line 3, in main\n'
DURING = "\n\nDuring handling of the above exception, another exception occurred:\n\n"


@pytest.fixture(autouse=True)
def acme(use_site):
    use_site(SITE)


def error_in(log):
    failed = summarize(log).failed_attempts
    return failed and (
        failed[-1].logged_error.role,
        failed[-1].logged_error.category,
        failed[-1].logged_error.signature,
    )


QUARANTINE = ("cause", "gpu_hardware", "site/quarantine")


def test_a_sites_cause_and_victim_give_the_verdict_with_its_advice_and_its_rule():
    scene = Scene()
    pods = scene.job(2).start()
    pods[0].end(log=FRAMES + "RuntimeError: acmecomm: peer 1 is gone")
    scene.wait(3)
    pods[1].end(log="healthd: ECC test failed, Node must be QUARANTINED")
    first = scene.verdict.first_failure
    assert scene.blamed == ("worker-1", "gpu_hardware", "high")
    assert (first.advice, first.retry) == ("Page the hardware team.", "later")
    assert first.runbook == "https://wiki.example/quarantine"
    assert "site/quarantine" in [step.rule for step in first.evidence]


@pytest.mark.parametrize(
    "log",
    [
        "INFO healthd: node must be quarantined",
        "WARNING healthd: node must be quarantined, retrying",
        '{"level": "info", "msg": "node must be quarantined"}',
        FRAMES + "RuntimeError: CUDA out of memory, node must be quarantined",
        FRAMES + "OSError: [Errno 28] node must be quarantined",
        FRAMES + "KeyError: 'x'\nhealthd: node must be quarantined",
        FRAMES + "torch.OutOfMemoryError: CUDA out of memory" + DURING + FRAMES + "Boom: node must be quarantined",
        FRAMES + "AcmeError: node must be quarantined" + DURING + FRAMES + "MemoryError",
    ],
)
def test_a_sites_cause_outranks_our_reading_at_any_log_level(log):
    assert error_in(log) == QUARANTINE


def test_a_phrase_may_hold_a_prefix_or_words_that_we_pass_over():
    assert error_in("[rank3]: ERROR: acmestore /scratch is full")[2] == "site/store"
    assert error_in("host:1:1 [0] NCCL INFO rail 2 disabled")[2] == "site/slow-rail"


def test_a_cause_that_the_job_trained_on_after_or_that_is_only_source_code_is_none():
    assert not error_in("node must be quarantined\n" + "".join(f"step {step} loss 1.0\n" for step in range(9)))
    source = FRAMES + '    check(disk, "node must be quarantined")\n' + "KeyError: 'disk'"
    assert error_in(source)[1] == "user_error"


def test_what_is_harmless_is_no_lead_but_hides_no_later_error():
    noise = FRAMES + "ConnectionError: acme telemetry: CUDA out of memory"
    assert not error_in(noise)
    assert not error_in("ERROR acme telemetry: segmentation fault")
    assert error_in(noise + DURING + FRAMES + "KeyError: 'x'")[1] == "user_error"


def test_one_of_our_signatures_can_be_switched_off(use_site):
    line = FRAMES + "AcmeError: the GPU is lost in thought"
    assert error_in(line)[2] == "gpu_hardware/gpu-is-lost"
    use_site("disabled: [gpu_hardware/gpu-is-lost]")
    assert error_in(line)[1:] == ("user_error", "")


@pytest.mark.parametrize(
    ("condition", "status", "reason", "blamed"),
    [
        ("AcmeBurnInPassed", "False", "", True),
        ("AcmeBurnInPassed", "True", "", False),
        ("AcmeGpuCheck", "False", "", True),
        ("AcmeGpuCheck", "True", "", False),
        ("AcceleratedHardwareReady", "False", "DCGMHealthCode4", False),
        ("AcceleratedHardwareReady", "False", "NvidiaXID79Error", True),
    ],
)
def test_a_sites_node_conditions_come_before_ours(condition, status, reason, blamed):
    scene = Scene()
    node = scene.node("node-0")
    (pod,) = scene.job().start()
    node.condition(condition, reason, status=status)
    pod.end(139)
    first = scene.verdict.first_failure
    assert (first.category == "gpu_hardware") == blamed
    if blamed and condition == "AcmeBurnInPassed":
        assert (first.message, first.advice) == ("node-0 reported a failed burn-in", "Open a ticket.")
        assert "site/burn-in" in [step.rule for step in first.evidence]


def test_a_phrase_matches_what_the_plain_expression_would():
    chance = random.Random(1)
    for _ in range(3000):
        body, text = ("".join(chance.choices(letters, k=chance.randint(1, 6))) for letters in ("ab.*", "ab."))
        start, end = chance.choice(["", "^"]), chance.choice(["", "$"])
        plain = start + ".*".join(map(re.escape, body.split("*"))) + end
        assert bool(re.search(site.pattern(start + body + end), text)) == bool(re.search(plain, text)), (plain, text)


def test_a_phrase_of_many_gaps_does_not_backtrack(use_site):
    """With backtracking, this would not end."""
    use_site(f"signatures: [{{id: gaps, phrase: {'aaa*' * 60}b$, category: network}}]")
    assert not error_in("a" * 3900)


def test_a_sites_signature_outranks_what_an_errors_status_shows():
    log = (
        FRAMES + "requests.exceptions.HTTPError: 503 Server Error: node must be quarantined for url: https://a.example"
    )
    assert error_in(log) == QUARANTINE


@pytest.mark.parametrize(
    ("phrase", "line"), [("节点 * 需要隔离", "检查: 节点 7 需要隔离"), ("узел сломан", "УЗЕЛ СЛОМАН")]
)
def test_a_phrase_may_be_in_any_script(use_site, phrase, line):
    use_site(f"signatures: [{{id: quarantine, phrase: '{phrase}', category: gpu_hardware}}]")
    assert error_in(f"starting\n{line}") == QUARANTINE
    assert not error_in("starting\n一切正常一切正常")
