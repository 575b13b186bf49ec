import random

from axe_playwright_python.sync_playwright import Axe
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.sync_api import expect

from dashboard.fleet import maps
from dashboard.templatetags.fleet import map_cells
from history.fleet.models import Fault, Node
from history.fleet.window import USUAL, Window
from history.models import Job
from tests.access.helpers import person, signed_in
from tests.fleet.lab import break_gpu
from tests.pages.helpers import text_of


def fill(count=2048):
    """Eight pools over four zones. One node in fifty has had a fault, and so has a rack of pool-3."""
    now, luck = timezone.now().timestamp(), random.Random(count)
    rack, nodes, faults = range(3 * count // 8 + 20, 3 * count // 8 + 44), [], []
    for number in range(count):
        node = Node(cluster="prod", name=f"gpu-{number}", pool=f"pool-{8 * number // count}", zone=f"zone-{number % 4}")
        nodes.append(node)
        if number in rack or luck.random() < 0.02:
            if number % 3:
                node.faulty_since, node.faulty_until, node.fault = now - 600, now + 600, "Xid 79"
            node.in_repair = number % 9 == 0
            times = {"start": now - 600, "end": now, "until": now}
            faults.append(Fault(cluster="prod", node=node.name, sure=True, data="{}", **times))
    Node.objects.bulk_create(nodes)
    Fault.objects.bulk_create(faults)


def draw(by="pool"):
    now = timezone.now()
    return maps.draw(Window(Job.objects.all(), now - USUAL, now, frozenset({"prod"})), by)


def test_only_a_group_with_too_many_faults_for_luck_is_singled_out(db):
    fill()
    with CaptureQueriesContext(connection) as queries:
        groups = draw().groups
    assert len(queries) < 12
    assert [group.name for group in groups if group.elsewhere is not None] == [groups[0].name] == ["pool-3"]
    assert [cell.name for cell in groups[0].cells][230:234] == ["gpu-998", "gpu-999", "gpu-1000", "gpu-1001"]
    assert [group.elsewhere for group in draw("zone").groups] == [None] * 4


def test_a_fleet_too_large_to_draw_loses_only_healthy_cells(db, monkeypatch):
    fill(400)
    whole = draw()
    monkeypatch.setattr(maps, "MOST_CELLS", 240)
    cut = draw()
    assert sum(len(group.cells) for group in cut.groups) == 240
    assert [group.troubled for group in cut.groups] == [group.troubled for group in whole.groups]


def test_a_deleted_node_stays_on_the_map_only_if_it_had_a_fault(lab, admin):
    labels = {"topology.kubernetes.io/zone": "east-1a"}
    broken, retired, _ = (lab.node(name, labels) for name in ("broken", "retired", "live"))
    break_gpu(broken).gone(), retired.gone()
    lab.settle(1)
    assert [(cell.name, cell.state) for cell in draw("zone").groups[0].cells] == [
        ("broken", "faulted"),
        ("live", "well"),
    ]
    assert "east-1a 1 of 3 nodes had a fault" in text_of(admin.get("/fleet/map/?by=zone"))
    assert admin.get("/fleet/map/?by=rack").status_code == 400


def test_the_map_fits_a_phone_and_is_walked_by_keyboard(live_server, transactional_db, page, settings):
    fill(512)
    session = signed_in(person("root", is_superuser=True)).cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{live_server.url}/fleet/map/")
    assert [(each["id"], each["nodes"][0]["html"]) for each in Axe().run(page).response["violations"]] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("link", name="By zone").focus()
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    expect(focused := page.locator(":focus")).to_have_attribute("href", "/fleet/nodes/gpu-193/?cluster=prod")
    before = focused.bounding_box()
    page.keyboard.press("ArrowDown")
    assert (focused.bounding_box()["x"], focused.bounding_box()["y"] > before["y"]) == (before["x"], True)
    page.keyboard.press("Tab")
    expect(page.locator(".named :focus")).to_contain_text("Faulty")


def test_text_from_the_cluster_stays_text_in_a_cell():
    cell = maps.Cell('n"<', "faulty", '"><script>', had_fault=True, is_gone=False)
    drawn = map_cells([cell], ("/fleet/nodes/", '/?cluster="&'))
    assert drawn == (
        '<a class="cell faulty" href="/fleet/nodes/n&quot;&lt;/?cluster=&quot;&amp;" '
        'title="n&quot;&lt;: &quot;&gt;&lt;script&gt;"></a>'
    )
