"""Restarts, peers, logs that come in pieces, and the bounds of a series."""

import math

import msgspec
import pytest

from diagnosis.progress import merging, slowdown, thinning
from diagnosis.progress.merging import LogOrigin
from diagnosis.progress.series import Series
from tests.progress.logs import FIRST, START, Log, bar, progress, read, sampled, stored, troubles

FAILED = "failed (exitcode: 1) local_rank: 0 (pid: 71) of binary: python"


def peer(index, started=START):
    return LogOrigin(f"train-{index}", f"uid-{index}", "main", 0, started)


def spans(series):
    return [(each.resumed_from, each.last.step) for each in series.segments]


@pytest.mark.parametrize("says", ["Resuming from /ckpt/step_40", "starting up"])
@pytest.mark.parametrize("form", ["text", "untimed"])
def test_a_restart_is_a_new_segment_that_knows_where_it_began(says, form):
    before = Log().train(40, every=5).save().train(17, every=5)
    after = Log(before.now + 60, step=40).say(says).train(30, every=5)

    series = read(getattr(before, form), getattr(after, form))

    assert spans(series) == [(0, 55), (40, 70)]
    assert (progress(series).steps_redone, progress(series).checkpoint_step) == (15, 40)
    assert not troubles(series)


def restarted_by_torchrun():
    log = Log().train(40).save().train(10).say(FAILED, "step 51 loss 2").wait(30)
    log.step = 40
    log.train(20).save().say(FAILED).wait(30)
    return log.train(10)


def test_torchruns_restarts_within_one_log_are_segments_even_if_no_step_is_lost():
    assert spans(read(restarted_by_torchrun())) == [(0, 51), (40, 60), (60, 70)]


@pytest.mark.parametrize("every", [0.7, 7, 45])
def test_a_log_that_is_read_in_pieces_gives_the_same_steps_and_checkpoints(every):
    whole = read(restarted_by_torchrun())
    *_, pieced = sampled(restarted_by_torchrun(), every)

    assert progress(pieced) == progress(whole)
    for one, other in zip(pieced.segments, whole.segments, strict=True):
        assert [(each.at, each.step) for each in one.samples] == [(each.at, each.step) for each in other.samples]
        assert (one.checkpoints, one.resumed_from) == (other.checkpoints, other.resumed_from)


def test_reading_a_log_again_or_an_older_piece_of_it_changes_nothing():
    log = restarted_by_torchrun()
    once = read(log)
    again = stored(once)
    for text in (log.text, log.between(until=START + 45), log.between(START + 100)):
        merging.add(again, FIRST, text)
    assert again == stored(once)


def test_a_bar_that_grows_within_one_line_is_followed():
    series, frames = Series(), [bar(n, 500, 2 * n, 2, "Training: ", ", loss=0.5") for n in range(200)]
    for drawn in (20, 90, 90, 200):
        merging.add(series, FIRST, Log().say("".join(frames[:drawn]), after=38).text)
        assert spans(series) == [(0, drawn - 1)]
    assert progress(series).seconds_per_step == 2


def test_an_error_that_was_survived_is_no_restart():
    log = Log().train(30).say("Traceback (most recent call last):", "OSError: try again").train(30)
    assert spans(read(log)) == [(0, 60)]


def test_ranks_that_print_the_same_steps_late_or_in_blocks_count_once():
    late, blocks = Log(), Log()
    for step in range(10, 40):
        late.say(f"step {step} loss 1", f"step {step - 1} loss 1", after=0.5)
    for block in range(4):
        for rank in (0, 1):
            blocks.wait(5).say(*(f"[rank{rank}]: step {block * 10 + n} loss 1" for n in range(1, 11)), after=1e-5)

    assert [progress(late).step, progress(blocks).step] == [39, 40]
    assert progress(late).seconds_per_step == progress(blocks).seconds_per_step == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_pods_that_print_the_same_steps_make_one_segment_that_goes_as_far_as_any(order):
    texts = Log().train(30).text, Log().train(50).text
    series = Series()
    merging.add_all(series, [(peer(index), texts[index]) for index in order])
    assert spans(series) == [(0, 50)]


def test_the_pods_of_a_sweep_are_not_mixed():
    series = Series()
    merging.add_all(series, [(peer(0), Log().train(30).text), (peer(1), Log().train(900, pace=0.05).text)])
    assert spans(series) == [(0, 30)]


def test_one_pod_may_print_the_checkpoints_and_another_the_steps():
    first = (
        Log().wait(20).say("saving checkpoint at iteration 20 to /c", "successfully saved checkpoint at iteration 20")
    )
    series = Series()
    merging.add_all(series, [(peer(0), first.text), (peer(7), Log().train(30).text)])
    assert progress(series).checkpoint_step == 20


def test_after_an_elastic_restart_another_pod_may_print():
    old, new = Log().train(30).say(FAILED), Log(step=20).wait(30).say(FAILED).wait(20).train(25)
    series = Series()
    merging.add_all(series, [(peer(0), old.text), (peer(1), new.text)])
    assert [(each.pod, each.last.step) for each in series.segments] == [("train-0", 30), ("train-1", 45)]


def test_the_last_lines_of_a_run_may_arrive_after_the_first_of_the_next():
    before = Log().train(50)
    series = read(before.between(until=START + 30), Log(before.now + 5).train(10))
    merging.add(series, FIRST, before.text)
    assert spans(series) == [(0, 50), (0, 10)]


def test_a_tail_does_not_show_where_its_run_began():
    before = Log().train(50)
    assert spans(read(before, Log(before.now + 9000, step=7000).train(2000))) == [(0, 50), (None, 9000)]


def test_without_stamps_the_pace_comes_from_the_programs_own_clock_and_no_time_is_claimed():
    found = progress("".join(f"2026-01-05 10:00:{3 * n:02},250 INFO step {n} loss 1\n" for n in range(12)))
    assert (found.step, found.seconds_per_step, found.at) == (11, 3, None)


def test_a_pause_is_not_part_of_the_pace():
    samples = read(Log().train(20).wait(300).train(20)).segments[0].samples
    assert {each.seconds_per_step for each in samples[1:]} == {1}


def test_of_a_long_log_only_a_part_is_read_but_no_event_is_missed():
    log = Log().train(7001).save().train(3003).say(FAILED).wait(30)
    log.step = 7001
    series = read(log.train(5003).train(4000, loss=math.nan))

    assert spans(series) == [(0, 10004), (7001, 16004)]
    assert next(each.step for each in series.segments[1].samples if each.is_nan) == 12005


def test_thinning_keeps_the_turning_points_and_more_of_the_new_than_of_the_old():
    log = Log().train(3000, every=5).wait(4000).train(3000, every=5).train(2000, pace=3, every=5)
    *_, series = sampled(log, 600)

    samples = series.segments[0].samples
    assert len(samples) <= thinning.MOST_SAMPLES
    assert {3000, 3005} <= {each.step for each in samples}
    assert slowdown.find(series).since.step == pytest.approx(6000, abs=20)  # not every line of a piece is read
    assert sum(each.step > 7000 for each in samples) > 3 * sum(each.step < 1000 for each in samples)


def test_a_long_loop_stays_small_and_keeps_its_count_of_redone_steps():
    series, now, texts = Series(), START, []
    for restart in range(250):
        log = Log(now + 30, step=restart * 6).train(3).save().train(3).save().train(4)
        merging.add(series, FIRST._replace(restart=restart), log.text)
        now, texts = log.now, [*texts, log.text]
    merging.add(series, FIRST._replace(restart=100), texts[100])  # as after an upgrade

    assert series.steps_redone == 249 * 4
    assert sum(each.dropped_before + 1 for each in series.segments) == 250
    assert progress(series).checkpoint_step == 1500
    assert len(msgspec.json.encode(series)) < 100_000
