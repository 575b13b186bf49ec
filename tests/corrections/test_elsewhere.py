"""What a correction does to outbreaks and to `firstfault wait`."""

import pytest

from diagnosis.categories import CATEGORIES
from diagnosis.tolerances import EVIDENCE_DUE
from firstfault.cli import remote
from firstfault.cli.decision import Action, decide, settling_seconds
from history import corrections
from history.outbreaks.models import Failure
from tests.corrections.scenes import failed
from tests.diagnosis.log_parts import BUG
from tests.outbreaks import scenes as outbreaks


@pytest.mark.parametrize(
    ("category", "action"), [("node_lost", Action.RETRY), ("config_error", Action.STOP), ("unknown", Action.LOOK)]
)
def test_wait_goes_by_it_at_once_and_names_who_made_it(ana, category, action):
    scene = failed(BUG)
    scene.correct(ana, scene.pods[1], category)
    verdict = remote.verdict_of(ana.get(f"/api/v1/jobs/{scene.uid}/").json())
    assert (decide(verdict).action, settling_seconds(verdict)) == (action, EVIDENCE_DUE)
    assert decide(verdict).reason.startswith(f"{CATEGORIES[category].title} in {scene.pods[1].name}. Corrected by ana.")


def correct(job, category):
    made = corrections.correct(job.row, job.row.saved.verdict.incidents[0], None, category, "", "ana")
    outbreaks.settle()
    return made


def in_outbreaks():
    return set(Failure.objects.exclude(outbreak=None).values_list("job__uid", flat=True))


@pytest.mark.parametrize("error", [outbreaks.HUB_DOWN, outbreaks.BUG], ids=["a service", "an error"])
def test_it_takes_a_job_out_of_an_outbreak_and_undoing_it_puts_it_back(db, error):
    job, *others = outbreaks.fail(error, *"abcdefgh")
    everyone, ours = in_outbreaks(), job.first
    assert job.uid in everyone
    made = correct(job, "config_error")
    assert in_outbreaks() == {each.uid for each in others}
    corrections.undo(job.row, made.id)
    outbreaks.settle()
    assert (in_outbreaks(), job.first) == (everyone, ours)
