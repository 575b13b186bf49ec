from playwright.sync_api import expect

from diagnosis.categories import BLAMES


def test_a_rules_sentence_shows_on_focus(page, visit):
    visit("jobs/ranked/")
    page.get_by_text("Why?").click()
    rule = page.locator(".rule").first
    expect(rule.locator(".sentence")).to_be_hidden()
    rule.focus()
    expect(rule.locator(".sentence")).to_be_visible()


def test_a_log_is_filtered_to_a_rank_with_its_search_kept_and_can_be_linked(page, visit):
    visit("jobs/ranked/")
    page.get_by_label("Search the log").fill("step 1 ")
    expect(page.locator(".matches")).to_have_text("1 of 8")

    page.get_by_label("Rank", exact=True).select_option("9")
    expect(page.locator(".line > a")).to_have_text(["2", "10", "18", "41"])
    expect(page.locator(".matches")).to_have_text("1 found")

    page.locator(".line > a").nth(1).click()
    page.reload()
    expect(page.locator(".line")).to_have_count(4)
    expect(page.locator(".line.chosen")).to_contain_text("step 1 of rank 9")

    page.get_by_label("Rank", exact=True).select_option("")
    expect(page.locator(".line.cause")).to_contain_text("[rank13]")
    visit("jobs/ranked/?rank=0")
    expect(page.locator(".lines")).to_have_text("No line of this log is known to be rank 0’s.")


def test_every_blame_has_a_look_of_its_own(page, visit):
    visit("jobs/ranked/")
    paint = """(card, blame) => {
        const swatch = card.querySelector(".swatch");
        [card.className, swatch.className] = [`card verdict ${blame}`, `swatch ${blame}`];
        return [getComputedStyle(card).boxShadow, getComputedStyle(swatch).background];
    }"""
    looks = [page.locator("#verdict").evaluate(paint, blame) for blame in [*BLAMES, "unstyled"]]
    assert [len(set(each)) for each in zip(*looks, strict=True)] == [len(looks)] * 2
