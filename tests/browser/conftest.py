"""Real Chromium against a live server. Every test also fails on anything that the browser complains of."""

import shutil

import pytest
from django.conf import settings
from playwright.sync_api import expect, sync_playwright

DESKTOP = {"width": 1440, "height": 900}
# The shell is the same engine without a window's tabs and toolbars, which are built anew for every test.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
_PATIENCE_MS = 30_000
_REPORT_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) => {
  console.error(`CSP violation: ${event.effectiveDirective} refused ${event.blockedURI}`);
});
"""


@pytest.fixture(scope="module")
def browser(live_server):
    """Playwright runs an event loop in this thread, which Django takes for async code. Both end with the module."""
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if not program:
        pytest.skip("Chromium is not on PATH.")
    expect.set_options(timeout=_PATIENCE_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic", "--no-proxy-server", only_loopback]
        )
        yield browser
        browser.close()


@pytest.fixture
def complaints():
    """Console errors, page errors, CSP violations and requests to another origin, so far."""
    return []


@pytest.fixture
def page(browser, live_server, transactional_db, complaints):
    context = browser.new_context(base_url=live_server.url, viewport=DESKTOP)
    context.set_default_timeout(_PATIENCE_MS)
    context.add_init_script(_REPORT_VIOLATIONS)
    page = context.new_page()

    def check_console(message):
        if message.type == "error":
            complaints.append(f"{page.url}: {message.text} ({message.location['url']})")

    def check_origin(request):
        if not request.url.startswith((f"{live_server.url}/", "data:", "blob:")):
            complaints.append(f"{page.url}: a request to another origin, {request.url}")

    context.on("console", check_console)
    context.on("request", check_origin)
    context.on("weberror", lambda error: complaints.append(f"{page.url}: {error.error}"))
    yield page
    context.close()
    assert complaints == []


@pytest.fixture
def sign_in(page, live_server, as_user):
    def sign_in(user):
        name = settings.SESSION_COOKIE_NAME
        page.context.add_cookies([{"name": name, "value": as_user(user).cookies[name].value, "url": live_server.url}])

    return sign_in
