import copy
import pickle
import subprocess
import sys

import msgspec
import pytest

import firstfault
from diagnosis.facts import LogFact
from ingest.files.reading import read_each
from ingest.files.recording import LogText, Recording
from tests.files.samples import DATA

RAISES = DATA / "frameworks" / "ranks-one-raises"


@pytest.mark.filterwarnings("ignore::firstfault.InputWarning")  # of truth.json
def test_it_gives_the_verdicts_that_the_command_prints(explain):
    (verdict,) = firstfault.explain(RAISES)
    assert isinstance(verdict, firstfault.Verdict)
    assert (verdict.first_failure.rank, verdict.first_failure.location.function) == (3, "parse_record")
    assert [msgspec.json.decode(msgspec.json.encode(verdict))] == explain(RAISES)


def test_it_needs_no_django_and_writes_nothing(tmp_path):
    program = "import sys, firstfault; print(len(firstfault.explain(sys.argv[1])), 'django' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-Wignore", "-c", program, RAISES], env={"HOME": tmp_path}, capture_output=True
    )
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == (b"1 False\n", b"", [])


def test_a_path_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(firstfault.Unreadable, match=r"absent\.log"):
        firstfault.explain(tmp_path / "absent.log")
    with pytest.raises(TypeError, match="at least one path"):
        firstfault.explain()


def test_a_file_that_is_skipped_gives_a_warning(tmp_path):
    (tmp_path / "worker-0.log").write_text("ValueError: bad shard\n")
    (tmp_path / "broken.json").write_text("{")
    with pytest.warns(firstfault.InputWarning, match=r"broken\.json"):
        assert firstfault.explain(tmp_path)[0].first_failure.pod == "worker-0"


def test_a_log_from_read_each_behaves_as_the_named_tuple_of_release_0_1():
    [recording] = read_each([RAISES])
    log, other = recording.logs[:2]
    fact, text = log
    assert "Traceback" in text
    assert (log[0], log[1], log[-1], log[:1], len(log)) == (fact, text, text, (fact,), 2)
    assert log == (fact, text) == LogText(fact, text) == LogText(fact=fact, text=text) == LogText._make([fact, text])
    assert log != other
    assert log._replace(text="new") == (fact, "new")
    assert log._replace(fact=other.fact) == (other.fact, text)
    assert (log._fields, log._asdict()) == (("fact", "text"), {"fact": fact, "text": text})
    assert pickle.loads(pickle.dumps(log)) == copy.deepcopy(log) == log
    assert repr(log) == f"LogText(fact={fact!r}, text={text!r})"
    match log:
        case LogText(first, second):
            assert (first, second) == (fact, text)
    with pytest.raises(IndexError):
        log[2]
    with pytest.raises(AttributeError):
        log.text = ""


def test_a_program_may_edit_the_logs_of_a_recording_before_it_is_diagnosed():
    [recording] = read_each([RAISES])
    recording.logs = [log._replace(text=log.text.upper()) for log in recording.logs]
    [job] = recording.jobs()
    texts = recording.texts(job)
    assert isinstance(texts, dict)
    assert any("TRACEBACK" in text for text in texts.values())


def test_a_log_is_kept_compressed():
    log = LogText(LogFact(pod="worker-0"), "step 1 loss 2.0\n" * 100_000)
    assert len(pickle.dumps(log)) < 10_000


def test_a_recording_takes_the_arguments_of_release_0_1_in_their_order():
    recording = Recording([], [], [], [], {}, {}, 3, ["skipped"])
    assert (recording.files, recording.warnings, recording.attachments) == (3, ["skipped"], {})
