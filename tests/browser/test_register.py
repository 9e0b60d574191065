import json
import re

import pytest
from playwright.sync_api import expect

from audits.models import Deployment
from audits.reading import read_folder
from tests.support.organization import PASSWORD, SANDBOX_AND_DENYLIST, everything_stored

SETTINGS = json.dumps(SANDBOX_AND_DENYLIST, indent=2)


@pytest.fixture
def form(page, org, sign_in):
    sign_in(org.owner)
    page.goto("/register/")
    return page


def upload(page, text):
    file = {"name": "settings.json", "mimeType": "application/json", "buffer": text.encode()}
    page.get_by_label("Drop files").set_input_files(file)


def drop(page, path):
    """The browser's own drag of a path on disk, so that the page reads a real folder."""
    zone, session = page.locator("[data-dropzone]").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": zone["x"] + 20, "y": zone["y"] + 20, "data": data})


def save(page, name):
    page.locator("#id_name").fill(name)
    page.get_by_role("button", name="Save the deployment").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(name)
    return Deployment.objects.get(name=name).current_revision()


def test_an_engineer_signs_in_uploads_a_file_and_sees_it_on_both_heatmaps(page, org):
    page.goto("/")
    page.get_by_label("User name").fill("owner")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="Register a deployment").click()
    page.wait_for_url("**/register/")
    upload(page, SETTINGS)
    expect(page.locator("#preview")).to_contain_text("Claude Code")
    assert not Deployment.objects.exists()

    save(page, "Checkout")
    expect(page.locator("#isolation .cell-reason")).to_contain_text("settings.json:3")
    page.get_by_role("link", name="Overview", exact=True).click()
    expect(page.get_by_label("Checkout, Isolation")).to_contain_text("declared")
    page.get_by_label("Checkout, Does the sandbox stop what slips past the denylist").click()
    expect(page.get_by_role("dialog")).to_contain_text("execmap probe --fleet --agent claude-code")


def test_a_dropped_folder_sends_what_a_scan_reads_and_stores_no_secret(form, tmp_path):
    secret = "ghp_" + "Fake" * 9
    server = {"command": "tracker", "env": {"GITHUB_TOKEN": secret}}
    hook = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "./scripts/guard"}]}]}}
    files = {
        ".claude/settings.json": SETTINGS,
        ".mcp.json": json.dumps({"mcpServers": {"tracker": server}}),
        "node_modules/left-pad/.mcp.json": "{}",
        "src/prices.json": "{}",
        ".claude/plugins/theirs/.mcp.json": "{}",
        ".claude/projects/old/.mcp.json": "{}",
        ".claude/settings.local.json": json.dumps(hook),
        "scripts/guard": "#!/bin/sh\nexit 2\n",
        "scripts/unrelated.sh": "exit 2\n",
        "docs/worktrees/.mcp.json": "{}",
        ".devcontainer/devcontainer.json": """{
          // "dockerComposeFile": "../docker-compose.yml",
          "dockerComposeFile": ["dev.yml", "../ops/base.yml", "absent.yml", "../../above.yml",], "service": "app",
        }""",
        **dict.fromkeys([".devcontainer/dev.yml", "ops/base.yml", "docker-compose.yml"], "services: {app: {image: a}}"),
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)

    drop(form, tmp_path)
    expect(form.get_by_label("Path of file")).to_have_count(8)
    assert secret not in form.content()
    for skipped in ("Skipped 6 of", "node_modules/ (not opened)", "src/prices.json"):
        expect(form.locator("[data-left-out]")).to_contain_text(skipped)
    revision = save(form, "Shop")
    scanned = [file.path for file in read_folder(tmp_path) if not file.passed_over]
    assert sorted(file.path for file in revision.own_files()) == scanned
    assert [server.name for server in revision.boundary.tool_servers] == ["tracker"]
    assert secret not in everything_stored()


def test_the_form_registers_a_deployment_with_an_added_row(form):
    form.get_by_role("link", name="Describe it in a form").click()
    form.wait_for_url("**/register/?form")
    form.locator('select[name="sandbox.runs_in"]').select_option("vm")
    servers = form.locator("#ask-tool_servers")
    servers.get_by_label("Tool servers: Name").fill("tracker")
    servers.get_by_role("button", name="Add a row").click()
    expect(servers.get_by_label("Tool servers: Name").nth(1)).to_be_focused()
    form.keyboard.type("wiki")

    revision = save(form, "In-house agent")
    assert [server.name for server in revision.boundary.tool_servers] == ["tracker", "wiki"]
    expect(form.locator("#isolation .cell-state")).to_contain_text("Declared")
    expect(form.locator("#egress .cell-state")).to_contain_text("Unknown")


def test_a_broken_file_is_named_with_its_line_and_can_be_mended_in_place(form):
    upload(form, SETTINGS.replace('"enabled": true', '"enabled": yes'))
    expect(form.get_by_role("alert")).to_contain_text(re.compile(r"settings\.json\D+3"))
    form.locator("#id_environment").fill("laptop")
    form.get_by_label("Text of").fill(SETTINGS)
    form.get_by_role("button", name="Read again").click()
    expect(form.locator("#preview")).to_contain_text("Claude Code")
    assert save(form, "Mended").deployment.environment == "laptop"


def test_a_file_past_the_limit_is_refused_by_name(form):
    upload(form, " " * 2 * 2**20 + SETTINGS)
    expect(form.locator("[data-drop-status]")).to_have_text("settings.json: a configuration file may hold 2 MiB.")


def test_dropping_a_folder_again_leaves_nothing_of_a_deleted_file(form, tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text(SETTINGS)
    server = {"command": "tracker", "env": {"GITHUB_TOKEN": "ghp_" + "Fake" * 9}}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"tracker": server}}))
    drop(form, tmp_path)
    expect(form.get_by_label("Path of file")).to_have_count(2)
    form.goto(save(form, "Shop").deployment.get_absolute_url() + "edit/")

    (tmp_path / ".mcp.json").unlink()
    drop(form, tmp_path)
    expect(form.get_by_text("no longer has .mcp.json")).to_be_visible()
    revision = save(form, "Shop")
    assert [file.path for file in revision.own_files()] == [".claude/settings.json"]
    assert not revision.boundary.value("credentials.available")


def test_a_corrected_file_replaces_the_broken_one_and_a_manifest_spares_what_was_set_by_hand(form):
    upload(form, SETTINGS.replace('"enabled": true', '"enabled": yes'))
    expect(form.get_by_role("alert")).to_be_visible()
    upload(form, SETTINGS)
    expect(form.get_by_text("replaces settings.json")).to_be_visible()
    expect(form.get_by_label("Path of file")).to_have_count(1)
    # Back to the default, and still the person's choice.
    for tier in ("low", "medium"):
        form.locator("#id_tier").select_option(tier)
    manifest = {"name": "execmap.yaml", "mimeType": "text/yaml", "buffer": b"tier: critical\nenvironment: ci\n"}
    form.get_by_label("Drop files").set_input_files(manifest)
    expect(form.locator("#id_environment")).to_have_value("ci")
    expect(form.locator("#id_tier")).to_have_value("medium")
