"""The search page in Chromium, straight and behind nginx."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.browser import DESKTOP, PHONE, overflows, serious_violations
from tests.web.pages.showroom import MARKUP, PLANTED

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def expect_heading(page, text):
    expect(page.get_by_role("heading", level=1)).to_have_text(text)


def test_a_visitor_types_filters_goes_back_and_follows_a_section_link(page, address, site):
    asked = []
    page.on("response", lambda response: asked.append((response.url, response.status)))
    page.goto(f"{address}/")
    page.evaluate("window.notReloaded = true")
    page.get_by_role("searchbox").press_sequentially("dini")
    expect_heading(page, "3 results for “dini”")
    expect(page.get_by_role("navigation", name="Suggestions")).to_contain_text("Dining table")
    page.keyboard.type("ng\n")
    expect(page).to_have_url(f"{address}/?q=dining")

    page.get_by_role("link", name="Walnut").click()
    expect(page.locator("[data-hit]")).to_have_text(["Dining table"])
    expect(page).to_have_url(f"{address}/?q=dining&filter=wood_finish:Walnut")
    expect(page.locator("#facets").get_by_role("link", name="Walnut")).to_be_focused()
    page.go_back()
    expect_heading(page, "3 results for “dining”")
    assert page.evaluate("window.notReloaded")
    assert [(url, status) for url, status in asked if url.startswith(address) == (status >= 400)] == []

    page.get_by_role("link", name="Returns").click()
    expect(page).to_have_url(f"{site.url}returns.html#refunds")
    expect(page.locator("#refunds")).to_be_in_viewport()


@pytest.mark.parametrize("scripts", [True, False], ids=["scripts", "no scripts"])
def test_on_a_phone_the_forms_keep_each_others_state(new_page, server, scripts):
    page = new_page(viewport=PHONE, java_script_enabled=scripts)
    page.goto(server.url)
    page.get_by_role("searchbox").fill("lamp")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{server.url}/?q=lamp")
    page.get_by_label("Sort by").select_option("Highest price")
    if not scripts:
        page.locator(".sort button").click()
    expect(page.locator("[data-hit]").first).to_have_text("Lamp 29")
    page.get_by_role("button", name="Filters").click()
    page.get_by_label("To", exact=True).fill("11")
    page.keyboard.press("Enter")
    if scripts:
        page.get_by_role("button", name="Show 2 results").click()
    expect(page.locator("#facets")).to_be_hidden()
    expect(page.locator("[data-hit]")).to_have_text(["Lamp 1", "Lamp 0"])


def test_the_slash_and_the_arrows_lead_from_the_field_through_the_hits(page, server):
    page.goto(f"{server.url}/?q=dining")
    for key in ("/", "ArrowDown", "ArrowDown", "ArrowUp"):
        page.keyboard.press(key)
    expect(page.locator("[data-hit]").first).to_be_focused()


def test_a_lost_connection_is_told_and_the_next_search_recovers(page, server):
    page.goto(f"{server.url}/?q=dining")
    page.context.set_offline(True)
    page.get_by_role("searchbox").fill("lamp")
    expect(page.get_by_role("status")).to_contain_text("not available")
    page.context.set_offline(False)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("30 results for “lamp”")


def test_markup_and_script_addresses_are_shown_as_text(page, server):
    page.goto(server.url)
    page.get_by_role("searchbox").fill("hostile")
    expect_heading(page, "2 results for “hostile”")
    for _ in ("swapped in", "loaded"):
        expect(page.locator(".document h3")).to_have_text(f"Snare {MARKUP}")
        expect(page.locator(".document .section")).to_have_text(f"Heading {MARKUP}")
        expect(page.locator(".document .snippet")).to_have_text(f"Hostile {MARKUP}")
        expect(page.locator(".document .trail")).to_contain_text("<b class=planted>.html")
        expect(page.locator(".product .muted")).to_have_text(MARKUP)
        assert page.locator(f"{PLANTED}, main img").count() == 0
        page.reload()
    page.get_by_role("searchbox").fill(MARKUP)
    expect(page).to_have_title(re.compile(re.escape(MARKUP)))
    assert page.locator(PLANTED).count() == 0


def test_no_state_has_a_serious_violation_or_scrolls_sideways(page, server):
    faults = []
    states = ["q=dining&prefix=1", "q=lammp&page=2&filter=category:Lighting", "q=hostile", "q=zzzzqq", "sort=nope"]
    for state in states:
        page.goto(f"{server.url}/?{state}")
        for size, scheme in ((DESKTOP, "light"), (PHONE, "dark")):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            faults += [(state, scheme, fault) for fault in serious_violations(page) + ["wide"] * overflows(page)]
    page.goto(f"{server.url}/?q=dining&filter=brand:Kiln")
    page.get_by_role("button", name="Filters").click()
    assert faults + serious_violations(page) == []
