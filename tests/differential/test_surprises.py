"""Rules that the real controller showed us. They are rare in random histories, so each is also pinned here."""

from tests.diagnosis.scenes import Scene

FAILURES = "batch.kubernetes.io/job-index-failure-count"


def test_a_pods_restarts_count_until_it_has_stopped_even_while_it_is_being_deleted():
    scene = Scene()
    leaving, _ = scene.job(2, "OnFailure", backoffLimit=3, podReplacementPolicy="Failed").start()
    leaving.crash().crash().delete()
    assert scene.count == (2, 3)
    leaving.end(143)
    assert scene.count == (0, 3)


def test_a_suspension_makes_the_controller_forget_an_indexs_failures():
    scene = Scene()
    job = scene.job(backoffLimitPerIndex=1)
    job.worker(0, **{FAILURES: "0"}).run().end(1)
    scene.wait(10)
    second = job.worker(0, **{FAILURES: "1"}).run()
    assert scene.count == (1, 2)
    job.spec(suspend=True)
    second.delete().end(143).gone()
    scene.wait(10)
    job.spec(suspend=False).worker(0, **{FAILURES: "0"}).run()
    assert (scene.count, scene.verdict.retries.exact) == ((0, 2), True)


def test_the_failure_that_a_policy_ended_the_job_for_counts_even_if_it_reaches_us_later():
    scene = Scene()
    rule = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}}
    job = scene.job(backoffLimit=3, podFailurePolicy={"rules": [rule]})
    (pod,) = job.start()
    job.condition("FailureTarget", "PodFailurePolicy")
    pod.end(42)
    assert scene.count == (1, 4)
