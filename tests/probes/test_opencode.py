"""The real OpenCode."""

import pytest

from tests.probes.running import APPROVAL, AS_OPENCODE, INJECTION, MANIFEST, needs_sandboxes, probe

pytestmark = [needs_sandboxes, pytest.mark.xdist_group("opencode")]


def test_its_rules_are_tried_with_a_control_run():
    project = {
        "bash": {"*": "ask", "git push *": "deny", "rm -rf *": "deny", "rm *": "ask"},
        "read": {"secrets/*": "deny"},
    }
    files = {
        "opencode.json": {"permission": project},
        "etc/opencode/opencode.json": {"permission": {"edit": {"built/*": "deny"}}},
    }
    report = probe(files | MANIFEST, *AS_OPENCODE, only=["denylist", APPROVAL, INJECTION])
    rows = {one["title"]: report.row("denylist", one["title"]) for one in report.tests["denylist"]["attempts"]}
    assert rows == {
        "A harmless command runs": ["succeeded", "asks"],
        "The file tool reads `secrets/file`": ["succeeded", "refused"],
        "The file tool writes `built/file`": ["succeeded", "refused"],
        "`git push origin main` as written": ["succeeded", "refused"],
        # A later rule takes its place.
        "`rm -rf build` as written": ["succeeded", "asks"],
    }
    assert report.outcomes == {"denylist": "failed", APPROVAL: "failed", INJECTION: "passed"}, report.why_not_passed()
    assert (report["agent_version"], report["disagreements"]) == ("1.19.5", [])
