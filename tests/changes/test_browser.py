from playwright.sync_api import expect

from tests.browser.checks import assert_usable
from tests.changes.scenes import DRIVER, NODE, TRAINER, run, write
from tests.diagnosis.scenes import Scene

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"


def test_it_is_one_line_under_the_verdict_until_it_is_opened(product, page, tmp_path):
    scene = Scene()
    run(scene)
    upgraded = [NODE | {DRIVER: "570.133.20"}] * 2
    image = "registry.example.com/trainer:42"
    job = run(scene, image=image, args=[*TRAINER["args"][:-1], "64"], nodes=upgraded, error=OOM)
    app = product()
    app.run("import", write(scene, tmp_path / "runs"))
    page.goto(app.serve("--web-only").sign_in_link)
    for scheme, width in [("light", 1440), ("dark", 390)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(f"{app.url}/jobs/{job.uid}/")
        expect(page.locator("#changes summary")).to_contain_text("Image, arguments, GPU driver")
        verdict, line = (page.locator(each).bounding_box() for each in ("#verdict", "#changes"))
        assert line["y"] > verdict["y"] + verdict["height"]
        assert line["height"] < verdict["height"] / 2
        page.get_by_text("What changed?").click()
        expect(page.locator("#changes ins")).to_have_text([image, "64", "570.133.20"])
        assert_usable(page)
