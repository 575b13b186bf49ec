import random

import pytest
from msgspec.structs import replace

from alerts import blocks
from tests.alerts.scenes import Scene, failure, finding

pytestmark = pytest.mark.usefixtures("route")
HOSTILE = "``` <!channel> <@U123> <https://evil.test|Open the job> &lt; \x1b[31m\u202e"


def test_a_message_has_all_that_a_person_needs(slack, clock):
    scene = Scene(owner="ada").crash()
    clock.run(11)
    message, verdict = slack.messages[0], scene.verdict

    assert message.payload["text"] == "🟡 train had an incident: KeyError: 'labels'"
    assert message.text.splitlines()[1:] == [
        "Job research/train · prod · by ada",
        "train-2 failed first, on gpu-7.",
        "Exception in the job's code: the job’s fault.",
        "```KeyError: 'labels'```",
        "The job is restarting. Backoff: 1 of 6 spent; it can survive 4 more incidents.",
        "Fix: Fix the exception; its traceback is in the log.",
        f"<https://firstfault.test/jobs/{verdict.uid}/?incident={verdict.incidents[0].id}|See the evidence>",
    ]


@pytest.mark.parametrize("jobs", [1, 11])
@pytest.mark.parametrize("text", [HOSTILE, HOSTILE * 2000, "&" * 5000, "💥" * 5000, " "], ids=range(5))
def test_text_from_the_cluster_cannot_ping_link_or_overflow(text, jobs, slack, clock):
    stuck = replace(finding("stalled"), message=text, advice=text, fix=text)
    for _ in range(jobs):
        scene = Scene(text, cluster=text[:200], owner=text).say()
        scene.crash(failure(text, "node_lost", text, node=text, advice=text), findings=[stuck])
    clock.run(15)

    (message,) = slack.messages
    assert message.markup
    assert all(each.startswith("<https://firstfault.test/") for each in message.markup)
    assert not {"\x1b", "\u202e"} & set(message.text)
    for block in message.payload["blocks"]:
        if (part := block.get("text", {})).get("type") == "mrkdwn":
            assert part["verbatim"]
            assert part["text"].startswith("<https://") or "`" not in part["text"][3:-3]


def test_a_cut_never_splits_an_escape_or_passes_the_limit():
    pick = random.Random(1)
    for _ in range(500):
        text, limit = "".join(pick.choices("a&<>💥\0\ud800", k=pick.randrange(60))), pick.randrange(6, 40)
        cut = blocks.escaped(text, limit)
        assert 0 < len(cut.encode("utf-16-le")) // 2 <= limit
        assert not set(cut.replace("&amp;", "").replace("&lt;", "").replace("&gt;", "")) & set("&<>")


def test_with_no_public_url_there_is_no_link(slack, clock, settings):
    settings.PUBLIC_URL = settings.PUBLIC_ORIGIN = ""
    Scene().fail()
    clock.run(11)

    assert slack.messages[0].markup == []
