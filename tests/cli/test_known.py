import json
from pathlib import Path

import pytest

from tests.cli.samples import BROKEN, CODEX, LEAKY_SANDBOX, SECRET, SETTINGS, WITH_SECRET


@pytest.fixture
def folder(repo):
    return repo(LEAKY_SANDBOX)


@pytest.fixture
def known(execmap, folder):
    path = folder / "execmap-known.json"
    assert execmap("scan", folder, "--known", path, "--update-known", "--fail-on", "low").code == 0
    return path


@pytest.fixture
def gate(execmap, folder, known):
    return lambda *options: execmap("scan", folder, "--known", known, "--fail-on", "low", *options)


def edit_entries(path, **changes):
    entries = [entry | changes for entry in json.loads(path.read_text())["known_findings"]]
    path.write_text(json.dumps({"known_findings": entries}))


def test_known_findings_pass_and_are_still_shown(gate):
    assert gate().code == 0
    assert "[known] Commands run if the sandbox cannot start" in gate().out
    assert {finding["known"] for finding in gate("--format", "json").json()["deployments"][0]["findings"]} == {True}
    assert {len(result["suppressions"]) for result in gate("--format", "sarif").json()["runs"][0]["results"]} == {1}


def test_new_finding_fails(gate, repo):
    repo(WITH_SECRET)
    assert gate().code == 1


def test_finding_is_known_for_one_agent_only(gate, known):
    edit_entries(known, agent="codex")
    assert gate().code == 1


def test_finding_that_grew_graver_is_new(gate, known):
    edit_entries(known, severity="low")
    assert gate().code == 1


def test_list_does_not_change_when_lines_move(gate, known, repo):
    before = known.read_text()
    repo({SETTINGS: "\n\n" + json.dumps(LEAKY_SANDBOX[SETTINGS])})
    assert gate().code == 0
    gate("--update-known")
    assert known.read_text() == before


def test_update_prunes_what_is_gone(gate, known, repo):
    repo({SETTINGS: {"sandbox": {"enabled": True, "failIfUnavailable": True}}})
    assert "no longer found" in gate().out
    gate("--update-known")
    assert "sandbox-fails-open" not in known.read_text()
    assert "sandbox-has-exit" in known.read_text()


def test_update_keeps_notes_and_stores_no_secret(gate, known, repo):
    edit_entries(known, note="Until the runners move")
    repo(WITH_SECRET)
    gate("--update-known")
    assert "Until the runners move" in known.read_text()
    assert "secret-literal" in known.read_text()
    assert SECRET not in known.read_text()


def test_unreadable_file_leaves_the_list_alone(gate, known, repo):
    before = known.read_text()
    repo(BROKEN)
    assert gate("--update-known").code == 2
    assert known.read_text() == before


def test_list_is_not_taken_for_a_configuration(gate, repo):
    repo(CODEX | WITH_SECRET)
    gate("--update-known")
    paths = [file["path"] for file in gate("--format", "json").json()["files"]]
    assert paths == [SETTINGS, ".codex/config.toml", ".mcp.json"]


def test_list_saved_on_windows_reads_the_same(gate, known):
    known.write_text(known.read_text(), encoding="utf-16", newline="\r\n")
    assert gate().code == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{\n<<<<<<< HEAD", "line 2"), ('{"name": "shop"}', "not a list"), ('{"known_findings": [{}]}', "entry 1")],
)
def test_other_file_is_refused_and_not_overwritten(gate, known, text, cause):
    known.write_text(text)
    result = gate("--update-known")
    assert (result.code, known.read_text()) == (2, text)
    assert cause in result.err


def test_missing_list_is_an_error(gate, known):
    known.unlink()
    assert gate().code == 2


def test_update_keeps_keys_beside_the_list(gate, known):
    known.write_text(json.dumps({"comment": "Ask AppSec first", "known_findings": []}))
    assert gate("--update-known").code == 0
    assert list(json.loads(known.read_text())) == ["comment", "known_findings"]


def test_update_writes_through_a_link_and_keeps_the_mode(gate, known, tmp_path):
    shared = known.rename(tmp_path / "shared.json")
    shared.write_text("")
    shared.chmod(0o640)
    known.symlink_to(shared)
    assert gate("--update-known").code == 0
    assert (known.is_symlink(), shared.stat().st_mode & 0o777) == (True, 0o640)
    assert "sandbox-fails-open" in shared.read_text()


def test_an_update_reads_the_file_once(gate, known, monkeypatch):
    read, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path) or read_bytes(path))
    assert (gate("--update-known").code, read.count(known)) == (0, 1)


def test_a_merged_finding_is_known_only_with_all_its_parts(gate, known):
    assert gate("--tier", "high", "--update-known").code == gate("--tier", "high").code == 0
    entries = json.loads(known.read_text())["known_findings"]
    [scanned] = gate("--tier", "high", "--format", "json").json()["deployments"]
    for aside in (scanned["merged_findings"][0], scanned["open_questions"][0]):
        known.write_text(json.dumps({"known_findings": [one for one in entries if one["key"] != aside["key"]]}))
        [scanned] = gate("--tier", "high", "--format", "json").json()["deployments"]
        assert [one["key"] for one in scanned["findings"] if not one["known"]] == [*filter(None, [aside["part_of"]])]
        assert gate("--tier", "high").code == 1
