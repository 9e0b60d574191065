"""Opens every page that the site has, so that a new page is checked without a change here."""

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
# Contrast is most of axe's work. Of the texts that are painted alike, inside parents that are too, it measures one.
MARK_EACH_KIND_OF_TEXT = """() => {
  const paint = ["color", "background-color", "background-image", "opacity", "font-size", "font-weight",
    "text-shadow", "position"];
  const seen = new Set();
  const mark = (element, above) => {
    const style = getComputedStyle(element), box = element.getBoundingClientRect();
    const isShown = element.checkVisibility({ visibilityProperty: true }) && box.width > 1 && box.height > 1;
    const kind = [above, element.tagName, element.getAttribute("class"), element.matches(":disabled"), isShown,
      ...paint.map((name) => style.getPropertyValue(name))].join();
    const hasWords = [...element.childNodes].some((node) => node.nodeName === "#text" && /\\w\\w/.test(node.data));
    element.toggleAttribute("data-measure", !seen.has(kind));
    if (hasWords) seen.add(kind);
    for (const child of element.children) mark(child, kind);
  };
  mark(document.body, "");
}"""

CLIPPED_FILTERS = """() => [...document.querySelectorAll(".filters select")].filter((select) => {
  const pen = document.createElement("canvas").getContext("2d"), padding = 30;
  pen.font = getComputedStyle(select).font;
  return pen.measureText(select.options[0].text).width + padding > select.clientWidth;
}).map((select) => select.name)"""


def html_pages(client, rows):
    replies = {url: client.get(url) for name, url in urls(rows).items() if name != API_REFERENCE}
    return [url for url, reply in replies.items() if reply.status_code == 200 and "text/html" in reply["Content-Type"]]


def faults_in_look(page):
    page.evaluate(MARK_EACH_KIND_OF_TEXT)
    violations = page.evaluate("async (options) => (await axe.run(options)).violations", AXE_OPTIONS)
    for found in violations:
        if found["impact"] in ("serious", "critical"):
            yield f"{found['id']} at {found['nodes'][0]['target']}: {found['help']}"
    if extra := page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth"):
        yield f"scrolls sideways by {extra} px"
    if clipped := page.evaluate(CLIPPED_FILTERS):
        yield f"clips the filters {clipped}"


def faults_of(page, url):
    page.goto(url)
    # What is folded away is neither measured nor checked.
    page.evaluate("document.querySelectorAll('details').forEach((one) => { one.open = true; })")
    page.evaluate(Axe().axe_script)
    page.evaluate("axe.configure({rules: [{id: 'color-contrast', selector: '[data-measure]'}]})")
    faults = []
    for look, (scheme, width) in LOOKS.items():
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 900})
        faults += [f"{url}, {look}: {fault}" for fault in faults_in_look(page)]
    return faults


def test_every_page_is_accessible_and_fits_the_screen(page, org, as_user, sign_in):
    rows = populate(org)
    pages = html_pages(as_user(org.admin), rows)
    assert {urls(rows)[name] for name in MUST_BE_REACHED} < set(pages)
    # Without its query this one is empty.
    pages.append(f"/procurement/compare/?chosen={rows.evaluation.pk}")
    faults = faults_of(page, "/accounts/login/")
    sign_in(org.admin)
    faults += [fault for url in pages for fault in faults_of(page, url)]
    assert not faults, "\n".join(faults)


def test_faint_text_among_plain_text_and_a_wide_page_are_noticed_in_their_look(page):
    style = "@media (prefers-color-scheme: dark) { p:last-child { background: #111 } } p { width: 500px }"
    html = f"<html lang=en><title>Planted</title><style>{style}</style>{'<p>Some words</p>' * 5}"
    page.route("**/planted", lambda route: route.fulfill(body=html, content_type="text/html"))
    faint, wide = faults_of(page, "/planted")
    assert faint.startswith("/planted, dark-phone: color-contrast")
    assert ":nth-child(5)" in faint
    assert wide.startswith("/planted, dark-phone: scrolls sideways")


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
