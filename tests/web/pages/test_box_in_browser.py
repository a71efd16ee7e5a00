"""The search box in Chromium, on a page of another origin that has a strict policy of its own."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.web.browser import DESKTOP, PHONE, serious_violations
from tests.web.pages.showroom import MARKUP, PLANTED
from tests.web.serving import MAIN, eventually

pytestmark = [pytest.mark.browser, pytest.mark.slow]

HOST_PAGE = """<!doctype html><html lang="{lang}"><title>Shop</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src {origin}; connect-src {origin};
    img-src 'self'; style-src 'nonce-host'; require-trusted-types-for 'script'">
<style nonce="host">:root {{ color-scheme: light dark; }} {style}</style>
<main><h1>Shop</h1><script src="{address}/box.js" {options} defer></script>{body}</main>"""


@pytest.fixture
def visit(page, site, server):
    def opened(address=server.url, lang="en", style="", options="", body=""):
        origin = f"http://{urlsplit(address).netloc}"
        site.pages["/host.html"] = HOST_PAGE.format(
            address=address, origin=origin, lang=lang, style=style, options=options, body=body
        )
        page.goto(f"{site.url}host.html")

    return opened


def search(page, words):
    page.keyboard.press("Control+k")
    page.keyboard.insert_text(words)
    return page.get_by_role("option")


def test_the_box_is_used_by_keyboard_alone(page, visit, address, site):
    visit(address)
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("combobox")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("button", name="Search")).to_be_focused()

    page.keyboard.type("/dining")
    expect(page.get_by_role("status")).to_have_text("3 results")
    selected = page.get_by_role("option", selected=True)
    page.keyboard.press("ArrowUp")
    expect(selected).to_have_attribute("href", f"{address}/?q=dining&prefix=1&lang=en")
    page.keyboard.press("ArrowUp")
    expect(selected.locator(".title")).to_have_text("Returns › Refunds & credit")
    expect(selected.locator(".detail")).to_have_text("Refunds for a dining set take five days.")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site.url}returns.html#refunds")
    expect(page.locator("#refunds")).to_be_in_viewport()


def test_a_quick_enter_waits_for_the_hits_and_counts_the_query_once(page, visit, site, server):
    visit()
    page.keyboard.type("/refunds credit\n")
    expect(page).to_have_url(f"{site.url}returns.html#refunds")

    def counted():
        return [row for row in server.json(f"{MAIN}/queries")["frequent"] if "credit" in row["query"]]

    assert [row["searches"] for row in eventually(counted)] == [1]


@pytest.mark.parametrize(
    ("lang", "close", "price"),
    [("de-DE", "Schließen", "1.050,00 €"), ("fr", "Fermer", "1 050,00 €"), ("not a tag", "Close", "€1,050.00")],
)
def test_the_host_page_chooses_the_language(page, visit, lang, close, price):
    visit(lang=lang)
    hit = search(page, "walnut table").first
    expect(hit.locator(".price")).to_have_text(price)
    expect(hit.locator(".detail")).to_have_text("Oxlip · Walnut")
    expect(page.get_by_role("button", name=close)).to_be_visible()


def test_other_languages_are_searched_when_the_hosts_has_nothing(page, visit):
    visit(lang="es")
    expect(search(page, "paket").first).to_contain_text("Versand")


def test_only_the_variables_cross_between_the_hosts_styles_and_the_boxs(page, visit):
    style = "* { letter-spacing: 9px; } a, input { display: none; } :root { --sitedex-accent: rgb(1, 2, 3); }"
    visit(style=style, body='<p class="title">Ours</p>')
    everything = search(page, "dining").last
    expect(everything).to_be_visible()
    expect(everything).to_have_css("color", "rgb(1, 2, 3)")
    expect(everything).to_have_css("letter-spacing", "normal")
    expect(page.get_by_text("Ours")).to_have_css("font-weight", "400")


def test_the_hosts_own_link_opens_the_box_and_its_fields_keep_their_slash(page, visit):
    visit(body='<input aria-label="Note"><a href="/" data-sitedex-open>Find</a>')
    page.get_by_label("Note").press_sequentially("a/b")
    expect(page.get_by_label("Note")).to_have_value("a/b")
    expect(page.get_by_role("button")).to_have_count(0)
    page.get_by_role("link", name="Find").click()
    expect(page.get_by_role("combobox")).to_be_focused()


def test_the_button_and_the_shortcuts_can_be_turned_off_for_a_script(page, visit):
    visit(options='data-button="off" data-shortcuts="off"')
    page.keyboard.press("/")
    expect(page.locator("sitedex-box")).to_have_count(0)
    page.evaluate("sitedex.open('chair')")
    expect(page.get_by_role("option").first).to_contain_text("Sold out")


def test_a_failed_search_is_told(page, visit):
    visit(options='data-core="missing"')
    search(page, "lamp")
    expect(page.get_by_role("status")).to_contain_text("not available")


def test_markup_and_script_addresses_are_shown_as_text(page, visit):
    visit()
    options = search(page, "hostile")
    expect(options).to_have_count(3)
    snare = options.filter(has_text="Snare")
    expect(snare.locator(".title")).to_have_text(f"Snare {MARKUP} › Heading {MARKUP}")
    expect(snare.locator(".detail")).to_have_text(f"Hostile {MARKUP}")
    assert page.locator(f"{PLANTED}, img").count() == 0
    options.filter(has_text="Trap").click()
    expect(page.get_by_role("searchbox")).to_be_visible()


def test_no_state_has_a_serious_violation(page, visit):
    visit()
    faults = serious_violations(page)
    for words, status, size, scheme in [
        ("dining", "3 results", DESKTOP, "light"),
        ("zzzzqq", "No results", DESKTOP, "dark"),
        ("lammp", "Showing results for “lamp”", PHONE, "dark"),
    ]:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        search(page, words)
        expect(page.get_by_role("status")).to_contain_text(status)
        faults += serious_violations(page)
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)
    assert faults == []
