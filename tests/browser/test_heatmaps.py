import pytest
from playwright.sync_api import expect

PHONE = {"width": 390, "height": 640}


@pytest.fixture(autouse=True)
def _two_teams(org, deployment, register, sign_in):
    """The second deployment has no sandbox, so that a wrong cell shows a wrong panel."""
    register({"permissions": {"defaultMode": "bypassPermissions"}}, slug="crawler", team=org.other_team, name="Crawler")
    sign_in(org.security)


def test_a_finger_scrolls_a_heatmap_under_its_row_names_and_opens_a_cell(page):
    touch = page.context.new_cdp_session(page)
    touch.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    page.set_viewport_size(PHONE)
    page.goto("/?show=all")
    cell, name = page.get_by_label("Search, Isolation"), page.locator("#category-map").get_by_text("Search", exact=True)

    def drag(across, down):
        """From the middle of the cell. With no distance it is a tap."""
        cell.evaluate("(cell) => cell.scrollIntoView({block: 'center', inline: 'center'})")
        box = cell.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        touch.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
        for step in range(1, 6) if across or down else ():
            point = {"x": x + across * step / 5, "y": y + down * step / 5}
            touch.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    drag(0, 0)
    expect(page.get_by_role("dialog", name="Isolation")).to_contain_text("Crawler")
    expect(page.get_by_role("link", name="See the fix")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Close").click()

    left = name.bounding_box()["x"]
    drag(-150, 0)
    expect(page.locator("#category-map thead").get_by_text("Isolation")).not_to_be_in_viewport(ratio=1)
    assert name.bounding_box()["x"] == left
    expect(page.locator("#composition-map")).not_to_be_in_viewport()
    drag(0, -300)
    expect(page.locator("#composition-map")).to_be_in_viewport()


def test_the_keyboard_walks_the_cells_and_follows_a_panel_to_its_fix(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto("/?show=all&rows=deployments")
    broken_words = """(links) => links.filter((link) => link.getClientRects().length > link.text.split(" ").length)"""
    assert page.locator("#category-map thead a").evaluate_all(broken_words) == []

    page.get_by_role("link", name="All 17").focus()
    for key in ("Tab", "ArrowDown", "ArrowRight", "Control+ArrowDown", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    cell, panel = page.get_by_label("Crawler, Isolation: uncovered"), page.get_by_role("dialog", name="Isolation")
    expect(panel).to_be_focused()
    expect(panel).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    expect(panel).to_be_hidden()
    expect(cell).to_be_focused()

    page.keyboard.press("Enter")
    expect(panel).to_be_focused()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/findings/*/")
    expect(page.locator("main")).to_contain_text("Crawler")

    # A stray percent sign in the address breaks no script.
    page.goto("/findings/#100%")
    page.get_by_label("Tick all").check()
    expect(page.locator('[name="chosen"]').first).to_be_checked()
