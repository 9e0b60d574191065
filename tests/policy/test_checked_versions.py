import json
from pathlib import Path

import pytest

from audits.agents.registry import AGENTS
from tests.cli.samples import CODEX

NEWER = "Version 0.200.0 is newer than Codex"


def test_the_checked_versions_are_those_that_the_tests_drive():
    pinned = json.loads((Path(__file__).parents[2] / "tools" / "package.json").read_text())["dependencies"]
    driven = [spec for spec in AGENTS.values() if spec.probe_driver]
    assert [spec.checked_version for spec in driven] == [pinned[spec.npm_package] for spec in driven]


def test_only_a_version_that_is_surely_newer_has_a_caveat():
    spec = AGENTS["codex"]
    series = spec.checked_version.rpartition(".")[0]
    assert all(map(spec.version_caveat, ("0.200.0", "codex-cli 1.0.0-alpha.1", "0.200", f"{series}.999")))
    assert not any(map(spec.version_caveat, (spec.checked_version, series, "0.99.0", "latest", None)))
    assert not AGENTS["other"].version_caveat("9.9.9")


@pytest.mark.parametrize("output", ["text", "json"])
@pytest.mark.parametrize("command", [["scan"], ["explain", "ls"]])
def test_the_commands_say_so(execmap, repo, command, output):
    arguments = [command[0], repo(CODEX), *command[1:], "--format", output]
    assert NEWER in execmap(*arguments, "--agent-version", "0.200.0").out
    assert "is newer than" not in execmap(*arguments).out
