import json
from collections import Counter
from pathlib import Path

import pytest

from diagnosis.logs.lines import read_line
from diagnosis.logs.matching import match
from diagnosis.logs.reader import summarize
from diagnosis.logs.signatures import SIGNATURES

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "data/cases.jsonl").read_text().splitlines()]
ALIKE = [{"host_oom", "killed"}, {"peer_lost", "collective_timeout", "rendezvous_timeout"}]


def log_of(signature):
    frames = "".join(f'  File "{file}", line 1, in run\n    call()\n' for file in signature.frames[:1])
    return f"step 1 loss 0.5\n{frames}{signature.example}\n"


def test_each_example_is_matched_by_its_own_phrase_and_no_earlier_one():
    def winner(signature):
        (line,) = read_line(1, signature.example)
        mark = match(line, line.text.strip(), " ".join(signature.frames))
        return mark and (mark.signature.phrase, mark.role, mark.category)

    assert [(s.phrase, winner(s)) for s in SIGNATURES if winner(s) != (s.phrase, s.role, s.category)] == []


def test_no_two_signatures_share_an_id():
    assert [id for id, count in Counter(signature.id for signature in SIGNATURES).items() if count > 1] == []


def test_each_example_alone_in_a_log_is_its_error():
    def errors(signature):
        return [
            (r.logged_error.role, r.logged_error.category, r.logged_error.ambiguous)
            for r in summarize(log_of(signature)).failed_attempts
        ]

    telling = [s for s in SIGNATURES if s.role in ("cause", "victim", "bystander", "stopped")]
    assert [(s.phrase, errors(s)) for s in telling if errors(s) != [(s.role, s.category, s.weight != "sure")]] == []


def test_a_launcher_that_reports_an_exit_or_gives_up_declares_a_failure():
    declaring = [s for s in SIGNATURES if s.role in ("exit", "declare")]
    assert [s.phrase for s in declaring if [r.declared for r in summarize(log_of(s)).failed_attempts] != [True]] == []


def test_waiting_matters_only_while_it_lasts():
    for signature in (s for s in SIGNATURES if s.role == "waiting"):
        waiting = f"{signature.example}\n" * 3
        assert [r.logged_error.role for r in summarize(waiting).failed_attempts] == ["bystander"]
        assert summarize(waiting + "connected\n").failed_attempts == ()


def test_the_other_examples_are_no_failure():
    quiet = [s for s in SIGNATURES if s.role in ("harmless", "layout", "finished", "cleanup", "restart")]
    assert [s.phrase for s in quiet if summarize(log_of(s)).failed_attempts] == []


@pytest.mark.parametrize("case", [case for case in CASES if case["evidence"] == "log"], ids=lambda case: case["id"])
def test_a_public_report_is_read_as_labelled(case):
    (found,) = summarize(case["text"]).failed_attempts
    assert found.logged_error.category in next(
        (alike for alike in ALIKE if case["category"] in alike), {case["category"]}
    )
    assert found.logged_error.role in (("cause",) if case["role"] == "cause" else ("victim", "bystander"))
