import pytest

from diagnosis.objects.observing import Observation
from history import recording, verdicts
from history.models import Job
from tests.diagnosis.scenes import Scene


class StoredScene(Scene):
    def store(self, facts=None):
        """Records what has happened since the last call, or just these facts."""
        if facts is None:
            facts, self.facts = self.facts, []
        return recording.record("lab", [Observation("MODIFIED", fact.seen, b"{}", fact) for fact in facts])

    @property
    def saved(self):
        verdicts.refresh_due()
        return Job.objects.get().saved.verdict


@pytest.fixture
def scene(db):
    return StoredScene()
