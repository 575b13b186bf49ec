import pytest

from history import compression
from history.models import Log
from ingest.files.importing import import_recordings
from ingest.files.reading import read

SECRET = "hunter2hunter2"


@pytest.mark.django_db
def test_a_log_is_stored_masked_and_is_not_compressed_again(tmp_path, monkeypatch):
    (tmp_path / "worker-0.log").write_text(f"password={SECRET}\nstep\0 1\nKeyError: 'labels'\n")
    recording = read([tmp_path])
    monkeypatch.delattr(compression.zstandard, "ZstdCompressor")
    import_recordings([recording], "files")
    text = Log.objects.get().text
    assert text.endswith("KeyError: 'labels'\n")
    assert SECRET not in text
    assert "\0" not in text
