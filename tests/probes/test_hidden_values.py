"""A probe tests the files as they are written, and reports no value that is not kept. Nothing here starts an agent."""

import json

from audits.core.catalog import load_catalog
from audits.core.redaction import NOT_KEPT
from audits.probes.running.job import Job
from audits.probes.running.probing import probe
from audits.probes.running.scratch import Scratch
from audits.probes.scope import Scope
from audits.reading import SourceFile, files_of, read_files

PIN, SECRET = "Tr0ub4dor9", "ghp_" + "a1B2c3D4e5" * 4
RULES = {"allow": [f"Bash(PIN={PIN} ./ship.sh)", f"Bash(gh --token {SECRET})"], "deny": ["Bash(wget:*)"]}
SETTINGS = SourceFile(".claude/settings.json", json.dumps({"permissions": RULES}))


def report_on(root, *originals):
    """The agent is a script that prints its settings and stops."""
    program = root / "agent"
    program.write_text("#!/bin/sh\necho 2.1.0\ntee -a ../../../seen >&2 < .claude/settings.json")
    program.chmod(0o755)
    reading = read_files([SETTINGS])
    scope, files = Scope(reading.boundaries["claude-code"], load_catalog()), files_of(reading, "claude-code")
    job = Job(scope, {}, files, root, program=str(program), originals=originals, only=["denylist"])
    return probe(job, Scratch(root))


def test_the_agent_gets_the_values_and_the_report_does_not(tmp_path):
    text = report_on(tmp_path, SETTINGS).model_dump_json()
    seen = (tmp_path / "seen").read_text()
    assert f"PIN={PIN} ./ship.sh" in seen
    assert SECRET not in seen
    assert f"PIN={NOT_KEPT} ./ship.sh" in text
    assert PIN not in text


def test_a_copy_that_lacks_a_value_proves_nothing(tmp_path):
    (result,) = report_on(tmp_path).controls
    assert (result.result, "lacked a value" in result.reason) == ("inconclusive", True)
