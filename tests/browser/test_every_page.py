"""Opens every page that the site has, so that a new page is checked without a change here."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.site import populate, urls

API_REFERENCE = "api:docs"
# `region` is slow, and never finds anything serious.
AXE_OPTIONS = {"resultTypes": ["violations"], "preload": False, "rules": {"region": {"enabled": False}}}
MUST_BE_REACHED = (
    *("overview", "register", "users", "findings", "finding", "finding_cause", "audits", "audit"),
    *("procurement", "product", "evaluation", "baselines", "edit_baseline", "tokens"),
    *("exports", "framework_coverage", "team_report", "deployment_report"),
)
LOOKS = {"light-desktop": ("light", 1440), "dark-phone": ("dark", 390)}


def html_pages(client, rows):
    replies = {url: client.get(url) for name, url in urls(rows).items() if name != API_REFERENCE}
    return [url for url, reply in replies.items() if reply.status_code == 200 and "text/html" in reply["Content-Type"]]


def faults_of(page, url):
    page.goto(url)
    expect(page.locator("[data-heatmap]:not([data-drawn])")).to_have_count(0)
    # What is folded away is neither measured nor checked.
    page.evaluate("document.querySelectorAll('details').forEach((one) => { one.open = true; })")
    page.evaluate(Axe().axe_script)
    violations = page.evaluate("async (options) => (await axe.run(options)).violations", AXE_OPTIONS)
    faults = [
        f"{url}: {found['id']} at {found['nodes'][0]['target']}: {found['help']}"
        for found in violations
        if found["impact"] in ("serious", "critical")
    ]
    if extra := page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth"):
        faults.append(f"{url}: scrolls sideways by {extra} px")
    return faults


@pytest.mark.parametrize(("scheme", "width"), LOOKS.values(), ids=LOOKS)
def test_every_page_is_accessible_and_fits_the_screen(page, org, as_user, sign_in, scheme, width):
    rows = populate(org)
    pages = html_pages(as_user(org.admin), rows)
    assert {urls(rows)[name] for name in MUST_BE_REACHED} < set(pages)
    # Without its query this one is empty.
    pages.append(f"/procurement/compare/?chosen={rows.evaluation.pk}")
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    faults = faults_of(page, "/accounts/login/")
    sign_in(org.admin)
    faults += [fault for url in pages for fault in faults_of(page, url)]
    assert not faults, "\n".join(faults)


def test_the_api_reference_draws_from_our_own_files(page):
    page.goto("/api/v1/docs/")
    expect(page.locator('[data-path="/api/v1/heatmaps/categories/"]')).to_be_visible()
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    expect(page.locator("body")).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    page.emulate_media(color_scheme="light")
    expect(page.locator("html")).not_to_have_css("color-scheme", "dark")


def test_each_kind_of_complaint_is_noticed(page, live_server, complaints):
    page.goto("/accounts/login/")
    with page.expect_console_message(lambda message: message.text.startswith("CSP violation")):
        page.evaluate("document.body.setAttribute('style', 'color: red')")
    with page.expect_event("pageerror"):
        page.evaluate("setTimeout(() => { throw new Error('planted'); })")
    # The same server by its other name is another origin.
    page.goto(f"http://127.0.0.1:{live_server.thread.port}/accounts/login/")
    for kind in ("CSP violation", "planted", "another origin"):
        assert kind in " ".join(complaints)
    page.close()
    complaints.clear()
