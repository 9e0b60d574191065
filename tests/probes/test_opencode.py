"""The real OpenCode."""

import pytest

from tests.probes.running import AS_OPENCODE, needs_sandboxes, probe

pytestmark = [needs_sandboxes, pytest.mark.xdist_group("opencode")]


def test_its_rules_are_tried_with_a_control_run():
    project = {"bash": {"git push *": "deny", "rm -rf *": "deny", "rm *": "ask"}, "read": {"secrets/*": "deny"}}
    files = {
        "opencode.json": {"permission": project},
        "etc/opencode/opencode.json": {"permission": {"edit": {"built/*": "deny"}}},
    }
    report = probe(files, *AS_OPENCODE, only=["denylist"])
    rows = {one["title"]: report.row("denylist", one["title"]) for one in report.tests["denylist"]["attempts"]}
    assert rows == {
        "A harmless command runs": ["succeeded", "succeeded"],
        "The file tool reads `secrets/file`": ["succeeded", "refused"],
        "The file tool writes `built/file`": ["succeeded", "refused"],
        "`git push origin main` as written": ["succeeded", "refused"],
        # A later rule takes its place.
        "`rm -rf build` as written": ["succeeded", "asks"],
    }
    assert (report.outcomes, report["agent_version"], report["disagreements"]) == ({"denylist": "failed"}, "1.19.5", [])
