import os
import signal
import subprocess
import sys

import loky
import pytest

from history import log_reading
from history.compression import decompress

SITE = "signatures: [{id: quarantine, phrase: node must be quarantined, role: cause, category: gpu_hardware}]"
TEXTS = [f"step {n}\npassword=hunter{n}hunter2\nFATAL: node must be quarantined ({n})\n" for n in range(100)]


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    yield
    loky.get_reusable_executor(reuse=True).shutdown()


def children():
    return list(loky.get_reusable_executor(reuse=True)._processes)


def test_child_processes_read_as_this_one_does_and_know_the_site_file(use_site):
    use_site(SITE)
    read = list(log_reading.read_in_parallel(TEXTS))
    assert len(children()) == 2
    assert read == [log_reading.read(text) for text in TEXTS]
    assert read[-1].summary.failed_attempts[0].logged_error.category == "gpu_hardware"
    assert "hunter" not in decompress(read[-1].compressed)


def test_a_child_that_is_killed_costs_no_log():
    def texts():
        yield from TEXTS[:20]
        os.kill(children()[0], signal.SIGKILL)
        yield from TEXTS[20:]

    assert list(log_reading.read_in_parallel(texts())) == [log_reading.read(text) for text in TEXTS]


def test_where_no_process_can_start_this_one_reads(monkeypatch):
    def refuse(*_, **__):
        raise OSError(38, "Function not implemented")

    with monkeypatch.context() as patch:
        patch.setattr(loky, "get_reusable_executor", refuse)
        assert list(log_reading.read_in_parallel(TEXTS)) == [log_reading.read(text) for text in TEXTS]


def test_child_processes_import_nothing_from_the_current_folder(tmp_path):
    """It may be a training repository, or an unpacked bundle of logs."""
    for name in ("signal", "loky"):
        (tmp_path / f"{name}.py").write_text("open('imported', 'w').close()\n")
    script = (
        "import loky; loky.cpu_count = lambda: 2; from history import log_reading as r;"
        "print(len(list(r.read_in_parallel(['step 1']))), len(loky.get_reusable_executor(reuse=True)._processes))"
    )
    result = subprocess.run([sys.executable, "-P", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert not (tmp_path / "imported").exists()
    assert (result.stdout, result.stderr) == ("1 2\n", "")
