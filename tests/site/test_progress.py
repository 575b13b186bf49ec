"""A site's own formats of progress lines."""

import math

import pytest

from firstfault import site_file
from firstfault.cli import main
from firstfault.site_file import BadSite
from history.evidence import LogKey
from history.models import Job
from history.models import Log as StoredLog
from history.progress import LogPiece, add
from tests.history.conftest import scene  # noqa: F401
from tests.history.test_redo import store
from tests.progress.logs import START, Log, progress, read, troubles
from tests.site.test_changes import restart  # noqa: F401

SITE = """
progress:
  - phrase: "acme tick {step} of {total} * cost={loss}"
    example: "ACME tick 1,200 of 9000 | mix 7 | cost=0.25"
  - {phrase: "sealing snap {step}", role: saving}
  - {phrase: "snap {step} sealed", role: saved}
  - {phrase: "thawed snap {step}", role: resumed}
  - {phrase: "grading", role: busy}
"""
TICK = "[my-eval] ACME tick {step} of 9000 | mix 7 | cost={loss}"


def test_its_steps_loss_and_checkpoints_are_read_and_judged_as_any_others(use_site):
    first = Log().train(400, line=TICK).say("sealing snap 400", "snap 400 sealed").train(30, line=TICK)
    second = Log(START + 900, 400).say("thawed snap 400").train(10, loss=0.25, line=TICK)
    assert progress(first, second) is None

    use_site(SITE)
    found = progress(first, second)
    assert (found.step, found.total_steps, found.loss) == (410, 9000, 0.25)
    assert (found.checkpoint_step, found.steps_redone, found.seconds_per_step) == (400, 30, 1)
    assert troubles(read(first, second.train(10, loss=math.nan, line=TICK))) == {"loss_diverged"}


def test_other_work_that_it_announces_is_no_stall(use_site):
    use_site(SITE)
    assert troubles(read(Log().train(30, line=TICK).say(*["waiting"] * 9, after=60))) == {"stalled"}
    assert not troubles(read(Log().train(30, line=TICK).say(*["grading"] * 9, after=60)))


def test_a_count_within_epochs_is_added_up_and_a_loss_may_have_its_own_line(use_site):
    use_site("""progress:
      - {phrase: "轮次 {epoch}/{epochs}  批 {batch}/{batches}", first_epoch: 1}
      - {phrase: "损失 {loss}", role: loss}""")
    found = progress(Log().say("轮次 3/10 批 10/50", "轮次 3/10 批 20/50", after=10).say("损失 0.5"))
    assert (found.step, found.total_steps, found.loss) == (120, 500, 0.5)


def test_it_outranks_our_formats_even_in_a_log_that_is_being_followed(use_site):
    log = Log()

    def more(steps):
        for step in steps:
            log.say(f"step {step * 8} loss 3", TICK.format(step=step, loss=1), after=1)
        return log

    series = read(more(range(1, 20)))
    assert progress(series).step == 152
    use_site(SITE)
    found = progress(read(more(range(20, 30)), series=series))
    assert (found.step, found.loss) == (29, 1)
    assert not found.steps_redone


def test_a_running_job_whose_format_is_taken_back_is_not_stalled(use_site):
    use_site(SITE)
    series = read(log := Log().train(30, line=TICK))
    use_site("")
    assert not troubles(read(log.train(900, line=TICK), series=series))
    assert progress(read(log.train(5), series=series)).step == 935


def test_a_line_can_be_ignored(use_site):
    use_site("progress: [{phrase: probe step, role: ignored}]")
    assert progress(Log().train(9, line="probe step {step} loss 1")) is None


def test_a_phrase_of_many_figures_does_not_backtrack(use_site):
    use_site(f"progress: [{{phrase: 'a*{'{any},' * 45}{{step}}!'}}]")
    assert progress(f"a ! {'111,' * 350}\n") is None


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ('phrase: "tick {stpe}"', "{stpe} is no figure. The figures are step, total, loss"),
        ('phrase: "tick {step} {step}"', "has {step} twice"),
        ('phrase: "{step}/{total}"', "needs a word"),
        ('phrase: "tick {total}"', "needs either {step}, or {batch}"),
        ('phrase: "snap {batch}", role: saved', "only a step's phrase can have {batch}"),
        ('phrase: "cost", role: loss', "needs {loss}"),
        ('phrase: "tick {step}", example: tock 1', "does not match the example"),
        ('phrase: "tick {step}", role: save', "role must be one of busy, ignored"),
        ('phrase: "tick {batch}", first_epoch: 2', "first_epoch must be 0 or 1"),
    ],
)
def test_a_mistake_is_refused_with_its_line(entry, expected):
    with pytest.raises(BadSite, match=r"^The site, line 3: ") as refusal:
        site_file.parse(f"progress:\n  - phrase: tock {{step}}\n  - {{{entry}}}\n", "The site")
    assert expected in str(refusal.value)


def finished(scene, name, line, steps=30):  # noqa: F811
    job = scene.job(name=name)
    (pod,) = job.start()
    for step in range(1, steps + 1):
        scene.wait(1)
        pod.log(line.format(step=step, loss=0.5))
    pod.end(0)
    store(scene)
    log = StoredLog.objects.get(job__name=name)
    add([LogPiece(LogKey(log.job_id, log.pod, log.pod_uid, log.container, log.restart), log.text)])


def steps():
    return {job.name: (found := job.saved.verdict.progress) and found.step for job in Job.objects.all()}


def test_stored_jobs_are_read_again_and_taking_the_format_back_undoes_that(scene, restart):  # noqa: F811
    finished(scene, "odd", TICK)
    finished(scene, "other", "hello")
    version = Job.objects.get(name="other").version

    restart(SITE)
    assert (steps(), Job.objects.get(name="other").version) == ({"odd": 30, "other": None}, version)
    restart("")
    assert steps()["odd"] is None


def test_a_series_that_holds_more_than_the_stored_log_is_kept(scene, restart):  # noqa: F811
    finished(scene, "long", "probe step {step} loss 1")
    log = StoredLog.objects.get()
    StoredLog.objects.update(text="".join(log.text.splitlines(keepends=True)[20:]))

    restart("progress: [{phrase: probe step, role: ignored}]")
    assert steps() == {"long": 30}


@pytest.mark.parametrize("on_files", [False, True])
def test_trying_it_shows_what_it_reads(scene, on_files, tmp_path, capsys, monkeypatch):  # noqa: F811
    monkeypatch.setattr("firstfault.cli.rules_try.open_database", lambda: None)
    finished(scene, "odd", TICK)
    (tmp_path / "site.yaml").write_text(SITE)
    (tmp_path / "worker-0.log").write_text(StoredLog.objects.get().text)

    assert main(["rules", "try", str(tmp_path / "site.yaml"), *[str(tmp_path / "worker-0.log")] * on_files]) == 0
    assert "  + step: 30\n  + total_steps: 9000\n  + loss: 0.5\n" in capsys.readouterr().out
    assert steps() == {"odd": None}
