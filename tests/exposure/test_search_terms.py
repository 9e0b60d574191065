"""What people type into the exposure search."""

import pytest

from audits.agents.registry import AGENTS
from audits.core.advisories.search_terms import TermsError, read_terms


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("demo@1.2.3", "1.2.3 v1.2.3", "1.2.30 1.2.4"),
        ("demo@1.2", "1.2.0 1.2.9", "1.20.0 1.3.0"),
        ("demo 1.x", "1.0.0 1.9.9", "2.0.0 10.0.0"),
        ("demo==1.2.3", "1.2.3", "1.2.4"),
        ("demo version v1.2.3", "1.2.3", "1.2.4"),
        ("demo:1.2.3", "1.2.3", "1.2.4"),
        ("demo < 2", "1.99.0 2.0.0-beta.1", "2.0.0 10.0.0"),
        ("demo before 0.1.16", "0.1.9", "0.1.16"),
        ("demo≤1.2", "1.2.9", "1.3.0"),
        ("demo@<=1.2.3", "1.2.3", "1.2.4"),
        ("demo > 1.2", "1.2.1", "1.2.0"),
        ("demo >=1.2, <1.4, !=1.3.1", "1.2.0 1.3.9", "1.1.0 1.3.1 1.4.0"),
        ("demo >= 1.2 and < 1.4", "1.3.0", "1.4.0"),
        ("demo 1.0.16 - 1.0.18", "1.0.16 1.0.18", "1.0.15 1.0.19"),
        ("demo 1.0.16-1.0.18", "1.0.17", "1.0.19"),
        ("demo 1.0.1, 1.0.3 or 2.0.0", "1.0.1 1.0.3 2.0.0", "1.0.2"),
        ("demo <1 || >=3", "0.9.0 3.0.0", "2.0.0"),
        ("demo 1.0.16 and later", "1.0.16 2.0.0", "1.0.15"),
        ("demo@^1.2.3", "1.2.3 1.9.0", "1.2.2 2.0.0"),
        ("demo@^0.2.3", "0.2.9", "0.3.0"),
        ("demo@~1.2.3", "1.2.9", "1.3.0"),
        ("demo~=1.2", "1.9.0", "2.0.0"),
        ("npm:demo@1.2.3-rc.1", "1.2.3-rc.1", "1.2.3"),
        ("pkg:npm/demo@1.2.3?arch=any", "1.2.3", "1.2.4"),
    ],
)
def test_versions_are_read_as_people_write_them(text, inside, outside):
    terms = read_terms(text, AGENTS)
    wanted = dict.fromkeys(inside.split(), True) | dict.fromkeys(outside.split(), False)
    wanted |= dict.fromkeys(["", "latest", "^9.0.0", "9.0.0-1ubuntu1"])
    assert (terms.name, {one: terms.range.includes("npm:demo", one) for one in wanted}) == ("demo", wanted)


def test_a_tag_or_a_commit_matches_itself_and_rules_nothing_out():
    commit = "3f2a9c1" + "0" * 33
    for text, version in [("a/b@beta", "beta"), ("a/b@3f2a9c1", commit), ("a/b@v1", "v1"), ("a/b@*", "")]:
        assert read_terms(text, AGENTS).range.includes("github actions:a/b", version)
    assert read_terms("a/b@beta", AGENTS).range.includes("github actions:a/b", "1.0.0") is None


@pytest.mark.parametrize(
    ("text", "name", "package"),
    [
        ("Claude Code 2.1.3", "Claude Code", "npm:@anthropic-ai/claude-code"),
        ("2.1.3 (Claude Code)", "Claude Code", "npm:@anthropic-ai/claude-code"),
        ("npx -y @scope/demo", "@scope/demo", ""),
        ("gemini-cli<1", "gemini-cli", "npm:@google/gemini-cli"),
        ("claude-code-action@v1", "claude-code-action", ""),
        ("pkg:npm/%40scope/demo@1", "@scope/demo", "npm:@scope/demo"),
        ("pkg:pypi/My_Demo", "my-demo", "pypi:my-demo"),
        ("@scope/demo", "@scope/demo", ""),
        ("https://me@API.example.com:8443/mcp", "api.example.com", ""),
        ("example.com:443", "example.com", ""),
        ("${NPM_TOKEN}", "NPM_TOKEN", ""),
        ("${{ secrets.NPM_TOKEN }}", "NPM_TOKEN", ""),
        ("demo 2fa", "demo 2fa", ""),
    ],
)
def test_names(text, name, package):
    terms = read_terms(text, AGENTS)
    assert (terms.name, terms.package) == (name, package)


@pytest.mark.parametrize("text", ["demo < soon", "< 2", "pkg:npm", '""', "demo >= 1 <"])
def test_what_cannot_be_read_is_refused(text):
    with pytest.raises(TermsError):
        read_terms(text, AGENTS)
