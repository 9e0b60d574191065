"""A CI job on the server: in the API, on the Register page, and under what the organization shares."""

from django.core.files.uploadedfile import SimpleUploadedFile

from audits.actions.organization import attach_layer_files, save_shared_control, set_organization_answers
from audits.core.boundary import Boundary
from audits.models import Deployment
from audits.reading import SourceFile
from tests.support.organization import everything_stored
from tests.support.workflows import GEMINI, JOB, PATH, runs, uses, workflow
from tests.web.test_folders import press, upload

URL = "/api/v1/teams/payments/deployments/bot/"
SECOND = "second:\n  steps: [{run: codex exec pineapple}]"
FILES = workflow(runs("claude -p pineapple --dangerously-skip-permissions"), others=SECOND)


def test_what_is_shared_about_workstations_does_not_cover_a_job(org, api, as_user):
    managed = SourceFile("managed-settings.json", '{"permissions": {"disableBypassPermissionsMode": "disable"}}')
    attach_layer_files(files=[managed], layer="managed", by=org.admin)
    said = {"runtime_logs": {"exported": True}, "approval_gates": {"diff_review": True}}
    set_organization_answers(answers=Boundary.model_validate(said), by=org.admin)
    for kind in ("egress-proxy", "code-scanning"):
        save_shared_control(kind=kind, name="Ours", everyone=True, by=org.admin)
    client = api(org.owner)
    assert JOB in client.put(URL, {"files": FILES}, format="json").text
    assert client.put(URL, {"files": FILES, "job": JOB}, format="json").status_code == 201
    assert not client.put(URL, {"files": FILES}, format="json").json()["revised"]
    assert client.put(URL, {"boundary": {"agent": {"model": "other"}}}, format="json").json()["revised"]

    deployment = Deployment.objects.get()
    boundary = deployment.current_revision().boundary
    assert (deployment.place, deployment.job, boundary.approval_gates.commands) == ("ci", JOB, "none")
    assert (boundary.value("runtime_logs.exported"), boundary.approval_gates.diff_review) == (False, True)
    assert [control.kind for control in boundary.declared_controls] == ["code-scanning"]
    assert deployment.findings.filter(rule="agent-open-to-outsiders").exists()
    assert "pineapple" not in everything_stored()
    assert "Who can start it" in as_user(org.owner).get(f"{deployment.get_absolute_url()}boundary/").text


def test_the_page_offers_each_job_and_stores_only_the_chosen_one(org, as_user):
    browser = as_user(org.owner)
    page = upload(browser, workflow(uses(GEMINI), others=SECOND) | {".github/workflows/lint.yml": "on: push\n"})
    edit = press(browser, press(browser, page, choose_job=JOB), save="", name="Bot").url + "edit/"
    assert press(browser, browser.get(edit), edit, save="").status_code == 302
    deployment = Deployment.objects.get()
    (file,) = deployment.current_revision().own_files()
    assert (deployment.job, deployment.agent, deployment.revision_number) == (JOB, "gemini-cli", 1)
    assert (file.path, "codex" in file.text) == (PATH, False)


def test_a_dropped_folder_brings_the_template_that_opens_a_job(org, as_user):
    browser, files = as_user(org.owner), workflow(uses(GEMINI), on="{issues: {types: [labeled]}}")
    sent = {"upload": SimpleUploadedFile("ci.yml", files[PATH].encode()), "upload_path": PATH, "ask_named": ""}
    assert ".github/ISSUE_TEMPLATE/*.md" in browser.post("/register/", sent).json()["named"]
    page = upload(browser, files | {".github/ISSUE_TEMPLATE/bug.md": "---\nlabels: bug\n---\npineapple"})
    press(browser, page, save="", name="Bot")
    assert Deployment.objects.get().findings.filter(rule="agent-open-to-outsiders").exists()
    assert "pineapple" not in everything_stored()


def test_copilots_job_is_not_the_editors_extension(org, api):
    path = ".github/workflows/copilot-setup-steps.yml"
    files = {path: "on: push\njobs:\n  copilot-setup-steps:\n    steps: [{run: make}]\n"}
    api(org.owner).put(URL, {"files": files, "job": f"{path}#copilot-setup-steps"}, format="json")
    software = Deployment.objects.get().software.get(kind="agent")
    assert (software.name, software.package) == ("GitHub Copilot", "npm:@github/copilot")
