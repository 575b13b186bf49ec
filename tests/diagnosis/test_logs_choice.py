"""Narrow cases in choosing a log's error."""

from tests.diagnosis.log_parts import (
    BUG,
    CLOSED,
    DURING,
    FROM,
    OOM,
    SIGTERM,
    TIMEOUT,
    error_in,
    exited,
    failed_attempts,
    rank,
    reading,
    steps,
    torchrun,
    traceback,
)

LOST_RENDEZVOUS = "RendezvousConnectionError: The connection to the C10d store has failed."


def test_what_is_chained_to_an_ignored_exception_is_harmless():
    assert (
        failed_attempts("Exception ignored in: <function a.__del__>", traceback("KeyError: 1"), DURING, traceback(BUG))
        == ()
    )


def test_a_launcher_that_lost_the_rendezvous_is_a_bystander_whatever_the_network_said():
    assert reading(traceback(CLOSED), FROM, traceback(LOST_RENDEZVOUS)) == "bystander peer_lost"
    assert reading(traceback(OOM), DURING, traceback(LOST_RENDEZVOUS)) == "cause gpu_oom"


def test_a_wait_that_ends_in_an_exception_makes_a_victim():
    gave_up = "RuntimeError: The client socket has failed to connect to a:29500"
    assert reading(traceback(gave_up)) == "victim rendezvous_timeout"


def test_harmless_words_that_are_raised_are_a_weak_lead():
    assert reading(traceback("OSError: libibverbs.so.1: cannot open shared object file")) == "cause user_error?"


def test_a_warning_is_outlived_by_one_step():
    warning = "WARNING:train:CUDA out of memory"
    assert (reading(warning), failed_attempts(warning, steps(1))) == ("cause gpu_oom?", ())


def test_a_warning_of_a_lost_peer_makes_a_doubtful_victim_unless_the_program_was_stopped():
    warning = "WARNING:train:Connection closed by peer [10.0.0.2]:4000"
    assert (reading(warning), reading(warning, SIGTERM)) == ("victim peer_lost?", "stopped terminated")


def test_a_kill_after_a_timeout_is_doubtful():
    assert reading(rank(0, TIMEOUT), torchrun(0, (1, -9))) == "cause killed?"


def test_a_shells_killed_after_a_victims_error_is_teardown():
    assert reading(traceback(CLOSED), "Killed") == "victim peer_lost"


def test_a_script_may_start_a_launcher_again_that_gave_up():
    def restarted(*after):
        return failed_attempts(traceback(BUG), torchrun(0, (0, 1)), *after)[0].restarted

    assert (restarted(steps(2)), restarted(steps(6))) == (False, True)


def test_a_new_error_after_an_explained_exit_shows_a_restart():
    found = failed_attempts(traceback(BUG), exited(1), traceback(OOM))
    assert [(each.logged_error.category, each.restarted) for each in found] == [
        ("user_error", True),
        ("gpu_oom", False),
    ]


def test_an_exception_that_the_program_printed_is_sure_if_it_then_exited():
    printed_and_exited = traceback(BUG), rank(0, traceback(CLOSED)), torchrun(0, (1, 1), stopped=[0])
    assert (reading(*printed_and_exited), error_in(*printed_and_exited).place.rank) == ("cause user_error", 1)
    assert reading(traceback(BUG), rank(0, traceback(CLOSED)), torchrun(0, (0, 1), stopped=[1])) == "cause user_error?"
