import random
from itertools import pairwise

import msgspec
import pytest
from msgspec.structs import asdict, replace

from diagnosis.diagnose import diagnose
from diagnosis.facts import Attachment, CompactedRange, Gap
from diagnosis.fleet.exposure import lanes_of
from diagnosis.fleet.losses import losses
from diagnosis.goodput import figures, restarts, words
from diagnosis.goodput.figures import Cost
from diagnosis.goodput.restarts import NextAttempt
from tests.diagnosis.scenes import Scene
from tests.goodput.scenes import Training, resumed

GPU_HOUR = 3600 / 16  # in seconds of the whole job


def about(**seconds):
    return pytest.approx(seconds, abs=2.5)  # Kubernetes stamps whole seconds


class TestSplit:
    def test_a_crash_and_a_resume(self):
        scene = resumed().succeed()
        assert scene.seconds == about(startup=60, productive=600, redone=100, recovery=50)
        assert scene.verdict.goodput.share == pytest.approx(600 / 810, abs=0.003)
        kinds = [phase.kind for phase in scene.diagnosis().timeline.phases]
        assert kinds[:5] == ["startup", "productive", "redone", "recovery", "productive"]

    def test_a_job_without_gpus_has_shares_but_no_gpu_hours(self):
        scene = resumed(gpus=False)
        assert (scene.verdict.goodput.unit, scene.costs[0].gpu_hours, scene.costs[0].steps_lost) == ("pod", None, 100)
        assert scene.verdict.goodput.share == pytest.approx(600 / 810, abs=0.003)

    def test_a_job_that_logs_no_steps_has_none(self):
        scene = Scene()
        scene.job(2).start()[0].end(1, "ValueError: bad")
        assert (scene.verdict.goodput, scene.verdict.incidents[0].cost) == (None, None)

    def test_time_alone_changes_nothing(self):
        scene = resumed()
        before = scene.verdict.goodput
        assert scene.pause(50).verdict.goodput == before

    def test_starting_over_loses_the_steps_of_earlier_attempts_too(self):
        scene = resumed().crash().begin(30, resumed_from=0).train(100)
        assert scene.seconds == about(startup=60, productive=100, redone=700, recovery=100)
        assert [cost.steps_lost for cost in scene.costs] == [100, 600]
        assert [cost.gpu_hours * GPU_HOUR for cost in scene.costs] == pytest.approx([150, 650], abs=2)

    def test_going_back_to_an_older_checkpoint_after_starting_over_keeps_its_steps(self):
        scene = Training().begin().train(500).save().train(550).crash().begin(30).train(200).crash()
        scene.begin(30, resumed_from=500).train(600)
        assert scene.seconds == about(startup=60, productive=600, redone=250, recovery=100)

    def test_the_start_of_a_later_attempt_of_a_run_is_recovery(self):
        labels = {"project": "p", "domain": "d", "run": "r", "action": "a", "attempt": "2"}
        assert Training(labels=labels).begin(resumed_from=200).train(300).seconds == about(recovery=60, productive=100)


class TestPauses:
    def test_a_long_pause_is_a_stall(self):
        scene = Training().begin().train(100).pause(600).train(200)
        assert scene.seconds == about(startup=60, productive=200, stalled=600)

    def test_a_short_pause_belongs_to_training(self):
        assert Training().begin().train(100).pause(60).train(200).seconds == about(startup=60, productive=260)

    @pytest.mark.parametrize("is_timed", [True, False])
    def test_so_does_a_slow_checkpoint(self, is_timed):
        scene = Training().begin().train(100).save(400, is_timed=is_timed).train(200)
        assert scene.seconds == about(startup=60, productive=600)

    def test_so_does_an_evaluation_that_recurs(self):
        scene = Training().begin()
        for step, pause in ((100, 300), (200, 320), (300, 2000), (400, 310)):
            scene.train(step).pause(pause)
        assert scene.train(500).seconds == about(startup=60, productive=1430, stalled=2000)

    def test_short_pauses_that_add_up_between_thinned_samples_are_no_stall(self):
        scene = Training().begin().train(20).pause(500).train(10_020, every=10_000)
        assert scene.seconds == about(startup=60, productive=10_520)

    def test_a_hang_before_a_crash_is_a_stall_that_the_incident_pays_for(self):
        scene = Training().begin().train(100).save().pause(1800).crash().begin(30, resumed_from=100).train(200)
        assert scene.seconds == about(startup=60, productive=200, stalled=1800, recovery=50)
        assert (scene.costs[0].steps_lost, scene.costs[0].gpu_hours * GPU_HOUR) == (0, pytest.approx(1850, abs=2))

    def test_a_job_that_is_stalled_now(self):
        scene = Training().begin().train(100).pause(7200)
        scene.pods[1].log("", container="main")  # its log is empty
        assert scene.finding("stalled")
        assert scene.seconds == about(startup=60, productive=100, stalled=7200)

    def test_what_a_successful_job_did_long_after_its_last_step_is_not_known(self):
        scene = Training().begin().train(1000).pause(600).succeed()
        assert scene.seconds == about(startup=60, productive=1000, unknown=600)


class TestCost:
    def test_steps_time_and_gpu_hours(self):
        (cost,) = resumed().costs
        assert (cost.steps_lost, cost.last_step, cost.basis, cost.exact) == (100, 300, "resume", True)
        assert (cost.seconds_to_catch_up, cost.gpu_hours * GPU_HOUR) == pytest.approx((150, 150), abs=2)
        assert words.cost_line(cost) == "Cost: 100 steps lost · back at step 300 after 2 min · 40 GPU minutes"

    def test_there_is_no_time_to_catch_up_until_it_has(self):
        (cost,) = Training().begin().train(300).crash().begin(30).train(100).costs
        assert (cost.steps_lost, cost.seconds_to_catch_up) == (300, None)

    def test_a_job_that_failed_lost_the_steps_since_its_checkpoint(self):
        scene = Training().begin().train(200).save().train(230).fail()
        assert words.cost_line(scene.costs[0]) == "Cost: 30 steps lost since the last checkpoint · 8 GPU minutes"
        assert scene.seconds == about(startup=60, productive=200, redone=30)

    def test_nothing_is_guessed_of_a_failed_job_that_logs_no_checkpoints(self):
        scene = Training().begin().train(230).fail()
        assert scene.costs == [Cost(last_step=230)]
        assert (scene.seconds, scene.verdict.goodput.share) == (about(startup=60, unknown=230), None)

    def test_the_next_job_of_its_run_decides(self):
        scene = Training().begin().train(200).save().train(230).fail()
        later = NextAttempt(resumed_from=100, lowest_resume=50, caught_up_at=scene.now + 500, recovery_gpu_hours=1)
        scene.attachments = [Attachment(restarts.SOURCE, restarts.KEY, msgspec.to_builtins(later))]
        (cost,) = scene.costs
        assert (cost.steps_lost, cost.basis, cost.seconds_to_catch_up) == (130, "resume", pytest.approx(500, abs=2))
        assert cost.gpu_hours * GPU_HOUR == pytest.approx(130 + GPU_HOUR, abs=2)
        assert scene.seconds == about(startup=60, productive=50, redone=180)

    def test_a_second_crash_before_any_step_costs_only_its_recovery(self):
        scene = Training().begin().train(300).crash().pause(100).crash().begin(30, resumed_from=200).train(400)
        assert [cost.steps_lost for cost in scene.costs] == [100, 0]
        assert [cost.gpu_hours * GPU_HOUR for cost in scene.costs] == pytest.approx([220, 50], abs=2)

    def test_a_rank_that_logs_on_for_a_while_after_the_fault_does_not_hide_the_loss(self):
        scene = Training().begin().train(300)
        scene.pods[1].exit(1, "ValueError: bad")
        scene.train(320).pods[0].exit(1, "RuntimeError: Connection closed by peer [10.0.0.9]:4411")
        scene.restarts += 1
        for pod in scene.pods:
            pod.run()
        assert scene.begin(30, resumed_from=200).train(400).costs[0].steps_lost == 120

    def test_an_incident_that_the_job_trained_through_lost_no_steps(self):
        scene = Training().begin().train(100).save().train(150)
        scene.pods[1].crash("ValueError: bad")
        assert scene.train(300).costs[0].steps_lost == 0
        assert scene.seconds == about(startup=60, productive=301)
        assert [cost.steps_lost for cost in scene.pause(200).crash().begin(30, 100).train(200).costs] == [0, 200]

    def test_logs_without_times_still_give_the_steps(self):
        scene = resumed()
        for segment in scene.segments:
            segment.samples = [replace(sample, at=None) for sample in segment.samples]
        assert (scene.verdict.goodput, scene.costs) == (None, [Cost(steps_lost=100, last_step=300, basis="resume")])


class TestWhatWasNotSeen:
    def test_a_job_that_was_first_read_in_the_middle(self):
        scene = Training().begin(says_so=False).train(3000)
        del scene.segments[0].samples[:99]
        assert scene.seconds == about(unknown=1060, productive=2000)

    def test_a_resume_that_the_log_does_not_show_leaves_open_only_the_steps_that_it_could_have_redone(self):
        scene = Training().begin().train(1000).crash().begin(30, resumed_from=900, says_so=False).train(1500)
        assert scene.seconds == about(startup=60, productive=870 + 590, unknown=40 + 40, redone=90, recovery=20)
        assert scene.costs == [Cost(last_step=1000)]

    def test_a_log_that_was_lost_with_its_node(self):
        scene = Training().begin().train(1000).pause(400).crash()
        scene.logs.clear()
        scene.begin(30, resumed_from=900).train(1500)
        assert scene.seconds == about(startup=60, productive=1500, redone=100, unknown=400, recovery=50)
        assert (words.cost_parts(scene.costs[0])[0], scene.costs[0].gpu_hours) == ("at least 100 steps lost", None)

    def test_a_run_that_left_neither_steps_nor_a_log(self):
        scene = Training().begin().train(1000).crash().pause(500).crash()
        scene.logs = {key: text for key, text in scene.logs.items() if dict(key)["restart"] != 1}
        scene.begin(30, resumed_from=900).train(1500)
        assert scene.seconds == about(startup=60, productive=1500, redone=100, unknown=500, recovery=70)

    def test_a_gap_in_the_watch_matters_only_where_no_steps_span_it(self):
        scene = resumed()
        crash = scene.verdict.incidents[0].began_at.timestamp()
        scene.gaps = [Gap(crash - 200, crash - 150, lost=True), Gap(crash + 25, crash + 45, lost=True)]
        assert scene.seconds == about(startup=60, productive=600, redone=100, recovery=30, unknown=20)

    def test_a_compacted_loop(self):
        scene = resumed()
        facts = scene.job_facts()
        facts.folds = [CompactedRange(start=scene.now - 200, end=scene.now - 100)]
        assert diagnose(facts, scene.now).verdict.goodput.unknown_hours * GPU_HOUR == pytest.approx(100, abs=0.01)


def random_life(seed):
    chance = random.Random(seed)
    scene = Training(gpus=chance.random() < 0.8).begin(chance.uniform(1, 300), says_so=chance.random() < 0.8)
    for _ in range(chance.randrange(5)):
        for _ in range(chance.randrange(4)):
            scene.train(scene.step + chance.randrange(1, 200), pace=chance.choice([0.1, 1, 20]), every=50)
            chance.choice([scene.save, scene.pause])(chance.choice([0, 30, 900]))
        if chance.random() < 0.2:
            scene.gaps.append(Gap(scene.now - 100, scene.now + 10, lost=True))
        scene.crash(restarts_after=chance.uniform(2, 300))
        if chance.random() < 0.2:
            scene.logs.clear()
        scene.begin(chance.uniform(70, 200), chance.randrange(scene.step + 50), says_so=chance.random() < 0.8)
    scene.train(scene.step + 100, every=50).pause(chance.choice([0, 500]))
    return chance.choice([scene.fail, scene.succeed, lambda: scene])()


@pytest.mark.parametrize("seeds", [range(start, start + 25) for start in range(0, 100, 25)])
def test_the_parts_add_up_to_the_time_that_the_pods_were_held(seeds):
    for seed in seeds:
        diagnosis = random_life(seed).diagnosis()
        verdict, timeline = diagnosis.verdict, diagnosis.timeline
        goodput, until = verdict.goodput, verdict.goodput.until.timestamp()
        spans = [piece for pieces in lanes_of(timeline, until).values() for piece in pieces if piece.kind != "pending"]
        held = sum(max(min(each.end, until) - each.start, 0) for each in spans) * (8 if goodput.unit == "gpu" else 1)
        parts = [*asdict(goodput.hours).values(), goodput.unknown_hours]
        assert min(parts) >= 0, seed
        assert [sum(parts), goodput.held_hours] == pytest.approx([held / 3600] * 2, abs=1e-4), seed
        assert goodput.shares is None or sum(asdict(goodput.shares).values()) == pytest.approx(1, abs=1e-5), seed
        assert all(one.end == other.start for one, other in pairwise(timeline.phases)), seed
        charged = sum(each.cost.gpu_hours or 0 for each in verdict.incidents)
        assert charged <= goodput.hours.redone + goodput.hours.stalled + goodput.hours.recovery + 1e-4, seed


def test_the_loss_lies_within_the_bounds_of_the_fleets_lost_gpu_hours():
    diagnosis = resumed().succeed().diagnosis()
    lanes = lanes_of(diagnosis.timeline, 0)
    lost = list(losses(diagnosis.verdict, lanes, dict.fromkeys(lanes, 8), []))
    hours = {each.kind: each.gpus * (each.end - each.start) / 3600 for each in lost}
    assert hours["restarting"] < diagnosis.verdict.goodput.hours.recovery
    assert diagnosis.verdict.goodput.hours.redone < hours["failed_attempt"]


def test_a_run_sums_its_attempts():
    first, second = resumed().verdict.goodput, Training().begin(190).train(1000).verdict.goodput
    assert figures.total([first, second]).share == pytest.approx(1600 / 2000, abs=0.002)
    assert figures.total([first, resumed(gpus=False).verdict.goodput]).hours == first.hours


class TestCheckpointAdvice:
    def failing(self, failures, *, every=3600, save_time=10.0, is_timed=True, gets_further=True):
        """Each attempt saves once, and fails 90 minutes in."""
        scene = Training().begin()
        for _ in range(failures):
            start = scene.step
            for step in range(start + every, start + 5400, every):
                scene.train(step, every=300).save(save_time, is_timed=is_timed)
            saved = scene.step
            scene.train(start + 5400, every=300).crash().begin(100, saved if gets_further else start)
        return scene.train(scene.step + 3600, every=300).finding("checkpoints_too_rare")

    def test_it_follows_young_and_daly(self):
        finding = self.failing(3)
        # M = (3 * 5,410 + 3,600) / 3 = 6,610 s and C = 10 s, so sqrt(2CM) - C = 354 s.
        assert finding.message == "It checkpoints every 1 h, and has had 3 failures, one in 1 h 50 min of training."
        assert finding.advice == "Checkpoint every 5 min (about 350 steps). That would save about 22% of its time."

    @pytest.mark.parametrize(
        "case",
        [{"failures": 2}, {"is_timed": False}, {"gets_further": False}, {"every": 600}, {"save_time": 600}],
        ids=["few failures", "saves not timed", "a bug at one step", "often enough", "slow saves"],
    )
    def test_it_is_quiet(self, case):
        assert self.failing(**{"failures": 3} | case) is None
