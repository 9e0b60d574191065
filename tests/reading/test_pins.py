"""The version to which a repository pins an agent."""

import json

import pytest

from audits.reading import SourceFile, read_files
from audits.reading.deployments import deployments_in, read_repository
from audits.reading.selection import select

PACKAGE = "@anthropic-ai/claude-code"
RANGE = {"package.json": json.dumps({"devDependencies": {PACKAGE: "^1.0.0"}, "private-note": "hush"})}
CONTAINER, DOCKERFILE = ".devcontainer/devcontainer.json", ".devcontainer/Dockerfile"
FROM_ARGUMENT = {DOCKERFILE: f"ARG TOOL=1.0.30\nRUN npm install -g {PACKAGE}@${{TOOL}}\n"}


def found_in(files):
    files = {".claude/settings.json": "{}"} | files
    sources = select(files, lambda path, most: files[path].encode() if path in files else None)
    return {(one.reading.folder, one.agent): one for one in deployments_in(read_repository(sources), "shop")}


def version_of(found):
    return found.reading.boundaries[found.agent].agent.version


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"package.json": json.dumps({"dependencies": {PACKAGE: "1.0.30"}}, indent=1)}, "package.json:3"),
        (
            RANGE | {"package-lock.json": f'{{\n"node_modules/{PACKAGE}": {{\n"version": "1.0.30"}}}}'},
            "package-lock.json:3",
        ),
        (RANGE | {"yarn.lock": f'"{PACKAGE}@^1.0.0":\n  version "1.0.30"\n'}, "yarn.lock:2"),
        (RANGE | {"yarn.lock": f'"{PACKAGE}@npm:^1.0.0":\n  version: 1.0.30\n'}, "yarn.lock:2"),
        (RANGE | {"pnpm-lock.yaml": f"packages:\n  '{PACKAGE}@1.0.30':\n"}, "pnpm-lock.yaml:2"),
        ({CONTAINER: f'{{"image": "x", "postCreateCommand": "npm i -g {PACKAGE}@1.0.30"}}'}, f"{CONTAINER}:1"),
        ({CONTAINER: '{"features": {"example.com/f/claude-code:1": {"version": "1.0.30"}}}'}, f"{CONTAINER}:1"),
        (FROM_ARGUMENT, f"{DOCKERFILE}:1"),
    ],
)
def test_a_pin_gives_the_version_and_reads_the_same_from_what_is_sent(files, place):
    found = found_in(files)[".", "claude-code"]
    again = read_files(found.files).boundaries["claude-code"]
    assert (version_of(found), again.agent.version, str(again.origins["agent.version"])) == ("1.0.30", "1.0.30", place)
    assert "hush" not in repr(found.files)


@pytest.mark.parametrize(
    "files",
    [
        RANGE,
        {"package.json": json.dumps({"dependencies": {f"{PACKAGE}-router": "1.0.30"}})},
        {DOCKERFILE: f"# RUN npm install -g {PACKAGE}@1.0.30\n"},
        FROM_ARGUMENT | {CONTAINER: '{"build": {"dockerfile": "Dockerfile", "args": {"TOOL": "latest"}}}'},
    ],
)
def test_what_is_no_pin_gives_no_version(files):
    assert version_of(found_in(files)[".", "claude-code"]) is None


def test_a_pin_is_one_agents_reaches_subfolders_and_makes_no_deployment():
    pins = {"package.json": json.dumps({"devDependencies": {PACKAGE: "1.0.30", "opencode-ai": "1.1.0"}})}
    nearer = {"b/package.json": json.dumps({"devDependencies": {PACKAGE: "2.0.1"}})}
    settings = {".codex/config.toml": "", "a/.claude/settings.json": "{}", "b/.claude/settings.json": "{}"}
    assert {key: version_of(one) for key, one in found_in(pins | nearer | settings).items()} == {
        (".", "claude-code"): "1.0.30",
        (".", "codex"): None,
        ("a", "claude-code"): "1.0.30",
        ("b", "claude-code"): "2.0.1",
    }


def test_a_person_overrules_a_pin():
    files = found_in({"package.json": json.dumps({"dependencies": {PACKAGE: "1.0.30"}})})[".", "claude-code"].files
    assert read_files(files, agent_version="2.0.0").boundaries["claude-code"].agent.version == "2.0.0"
    stated = [*files, SourceFile("execmap.yaml", "agent: claude-code\nversion: 2.0.1\n")]
    assert read_files(stated).boundaries["claude-code"].agent.version == "2.0.1"


def test_sarif_points_only_at_files_that_exist(repo, execmap):
    folder = repo({".gemini/settings.json": {}, "package.json": {"dependencies": {"@google/gemini-cli": "0.1.5"}}})
    results = execmap("scan", folder, "--tier", "high", "--format", "sarif").json()["runs"][0]["results"]
    places = {one["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for one in results}
    assert {(folder / place).exists() for place in places} == {True}
