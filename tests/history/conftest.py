import pytest

from diagnosis.objects.observing import Observation
from history import evidence, recording, verdicts
from history.models import Job
from tests.diagnosis.scenes import Scene


class StoredScene(Scene):
    def store(self, facts=None):
        """Records what has happened since the last call, or just these facts."""
        if facts is None:
            facts, self.facts = self.facts, []
        return recording.record("lab", [Observation("MODIFIED", fact.seen, b"{}", fact) for fact in facts])

    def store_logs(self):
        job, logs, self.logs = Job.objects.get().id, self.logs, {}
        evidence.save_logs([evidence.log_of(evidence.LogKey(job, **dict(key)), text) for key, text in logs.items()])

    @property
    def saved(self):
        verdicts.refresh_due()
        return Job.objects.get().saved.verdict


@pytest.fixture
def scene(db):
    return StoredScene()
