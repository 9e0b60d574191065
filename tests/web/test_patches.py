"""The patch that the server offers, which is made from kept texts and must fit the real files."""

import json
import subprocess

from audits.actions.deployments import register_deployment
from audits.core.catalog import load_catalog
from audits.fixing import FixTarget
from audits.fixing.results import FindingOf
from audits.fixing.states import State
from audits.fixing.steps import steps_for
from audits.queries.kept_patches import patch_from_kept
from audits.reading import SourceFile
from audits.reading.keeping import kept_text
from tests.support.assessing import assessed, claude

PATH = ".claude/settings.json"
SETTINGS = {"env": {"COLOUR": "a private value"}, "permissions": {"allow": ["Bash(python:*)", "Bash(ls:*)"]}}
API = "/api/v1/teams/payments/deployments/checkout/patch/"


def patch_of(*files):
    target = FixTarget(
        [SourceFile(f.path, kept_text(f), f.layer, f.inherited_from) for f in files], "claude-code", None
    )
    findings = State(target).assessment.findings
    return patch_from_kept([target], findings, rules=2, may_write=lambda path: True, whole=True)


def test_the_download_fits_the_real_file_and_closes_the_finding(org, as_user, api, tmp_path):
    def push():
        files = [SourceFile(PATH, real.read_text())]
        return register_deployment(team=org.team, slug="checkout", files=files, details={}, by=org.owner).deployment

    real = tmp_path / PATH
    real.parent.mkdir()
    real.write_bytes(json.dumps(SETTINGS, indent=2).replace("\n", "\r\n").encode())
    finding, client = push().findings.get(rule="allow-runs-anything"), as_user(org.owner)
    page = client.get(finding.get_absolute_url())
    assert "<del>      &quot;Bash(python:*)&quot;,</del>" in page.text
    assert "Afterwards:" in page.text
    reply = client.get("/teams/payments/deployments/checkout/patch/download/", {"finding": finding.key})
    diff = b"".join(reply.streaming_content)
    offered = api(org.owner).get(f"/api/v1/findings/{finding.pk}/patch/").json()
    assert (offered["diff"], offered["closes"]) == (diff.decode(), [finding.key])
    assert finding.key in api(org.owner).get(API).json()["closes"]

    subprocess.run(["git", "apply", "--ignore-whitespace"], input=diff, cwd=tmp_path, check=True)
    assert "a private value" in real.read_text()
    assert not push().findings.open().filter(key=finding.key).exists()
    assert api(org.owner).get(f"/api/v1/findings/{finding.pk}/patch/").json()["diff"] == ""


def test_the_patch_fits_a_file_with_a_byte_order_mark_and_no_last_line_end(tmp_path):
    text, real = json.dumps({"permissions": SETTINGS["permissions"]}, indent="\t"), tmp_path / PATH
    real.parent.mkdir()
    real.write_text(text, encoding="utf-8-sig")
    diff = patch_of(SourceFile(PATH, text)).text
    subprocess.run(["git", "apply", "--ignore-whitespace"], input=diff.encode(), cwd=tmp_path, check=True)
    assert "Bash(python:*)" not in json.loads(real.read_bytes())["permissions"]["allow"]


def test_a_line_that_was_not_kept_gives_edits_in_words_and_no_download():
    patch = patch_of(SourceFile(PATH, json.dumps(SETTINGS)))
    assert patch.text == ""
    assert "Bash(python:*)" in " ".join(patch.files[0].edits)


def test_a_gap_whose_fix_is_outside_the_repository_is_not_the_owners():
    sandbox = {"enabled": True, "allowUnsandboxedCommands": False, "failIfUnavailable": True}
    [gap] = [one for one in assessed(claude({"sandbox": sandbox}), tier="high").findings if one.subject == "egress"]
    also_own = gap.model_copy(update={"fix": f"{gap.fix} In `{PATH}`, remove `*`."})
    assert [step.who for step in steps_for([FindingOf(0, gap), FindingOf(0, also_own)], [])] == ["engineer", "owner"]


def test_an_inherited_file_is_left_to_a_rollout():
    text = json.dumps({"permissions": {"deny": ["bash(curl:*)"]}})
    managed = SourceFile("organization/managed/managed-settings.json", text, "managed", "organization")
    patch = patch_of(SourceFile(PATH, "{}"), managed)
    assert not patch.files
    assert [(step.who, step.edits, "roll it out" in step.what) for step in patch.steps] == [("reviewer", (), True)]


def test_large_files_are_not_read_again():
    files = [SourceFile(PATH, json.dumps(SETTINGS))]
    findings = State(FixTarget(files, "claude-code", load_catalog().baselines["low"])).assessment.findings
    large = FixTarget([SourceFile(PATH, "not even JSON " * 10_000)], "claude-code", None)
    patch = patch_from_kept([large], findings, rules=2, may_write=lambda path: True, whole=True)
    assert "too large" in patch.note
    assert len(patch.steps) == len(findings)
