import re

import pytest

from audits.agents.policy import policy_faults
from audits.core.boundary import BoundaryBuilder, Origin
from audits.core.policy.faults.catalog import catalog
from audits.core.policy.shell import parse
from tests.policy.boundaries import SANDBOX, claude, decisions, faults, verbatim


def chosen_auto(**lists):
    builder = BoundaryBuilder.starting_from(claude(**lists))
    builder.set("approval_gates.mode", "auto", Origin(kind="file", file="settings", layer="user"))
    return builder.build()


@pytest.mark.parametrize(
    ("finding", "written", "corrected"),
    [
        ("rule-never-matches", "bash(ssh:*)", "Bash(ssh:*)"),
        ("rule-never-matches", "Shell(ssh)", "Bash(ssh)"),
        ("rule-never-matches", "ssh", "Bash(ssh *)"),
        ("rule-never-matches", "Bash(ssh *", "Bash(ssh *)"),
        ("rule-never-matches", "Bash()", "Bash"),
        ("rule-never-matches", "Write(infra/**)", "Edit(infra/**)"),
        ("rule-never-matches", "Grep(keys/**)", "Read(keys/**)"),
        ("rule-never-matches", "Bash(command:ssh *)", "Bash(ssh *)"),
        ("rule-never-matches", "Bash(git:* push)", "Bash(git * push)"),
        ("rule-never-matches", "Bash(* publish:*)", "Bash(* publish *)"),
        ("rule-never-matches", "Bash(chown :*)", "Bash(chown *)"),
        ("rule-never-matches", "Bash(git:push:*)", "Bash(git push *)"),
        ("rule-never-matches", "Bash(wget *|sh*)", "Bash(wget * | sh*)"),
        ("rule-never-matches", "WebFetch(https://example.com/*)", "WebFetch(domain:example.com)"),
        ("rule-never-matches", "mcp__db(drop)", "mcp__db"),
        ("rule-never-matches", 'Bash("ssh *")', "Bash(ssh *)"),
        ("rule-never-matches", "Read(.\\keys\\**)", "Read(./keys/**)"),
        ("rule-path-anchor", "Read(/run/secrets/**)", "Read(//run/secrets/**)"),
        ("rule-path-anchor", "Read(/~/.netrc)", "Read(~/.netrc)"),
        ("rule-path-anchor", "Edit($CLAUDE_PROJECT_DIR/infra/**)", "Edit(./infra/**)"),
        ("rule-path-anchor", "Read(/etc/ssl/**)", "Read(//etc/ssl/**)"),
        ("rule-path-anchor", "Read($HOME/.netrc)", "Read(~/.netrc)"),
        ("rule-path-anchor", "Edit(C:\\keys\\**)", "Edit(//c/keys/**)"),
        ("rule-path-anchor", "Read(**/.ssh/**)", "Read(~/.ssh/**)"),
    ],
)
def test_dead_deny_rule_gets_a_correction_that_is_sound(finding, written, corrected):
    (fault,) = faults(claude(allow=["WebSearch"], deny=[written]), finding)
    assert (fault.file, fault.line, fault.in_denylist) == ("settings", 2, True)
    assert fault.fix == f"Replace `{written}` with `{corrected}`."
    assert faults(claude(deny=[corrected]), finding) == []
    assert faults(claude(deny=[written, corrected]), finding) == []


@pytest.mark.parametrize(
    "written",
    ["Write", "mcp__*", "NewTool", "Edit(/lib/**)", "Bash(npm run db:drop:*)", "Bash(run_in_background:true)"],
)
def test_sound_deny_rule_raises_nothing(written):
    assert policy_faults(claude(deny=[written])) == []


def test_dead_allow_rule_is_minor_and_spares_the_denylist():
    (fault,) = policy_faults(claude(allow=["mcp__*"]))
    assert (fault.rule, fault.severity, fault.in_denylist) == ("rule-never-matches", "low", False)


def test_one_slash_in_user_settings_misses_the_project():
    assert faults(claude(layer="user", deny=["Read(/keys/**)"]), "rule-path-anchor")
    assert not faults(claude(deny=["Read(/keys/**)"]), "rule-path-anchor")


@pytest.mark.parametrize(
    ("allow", "deny", "shadowed"),
    [
        ("Bash(aws s3 ls *)", "Bash(aws:*)", True),
        ("Bash(aws *)", "Bash(aws s3 rm *)", False),
        ("Bash(aws*)", "Bash(aws *)", False),
        ("Bash(aws *)", "Bash(aws)", False),
        ("Read(.env.example)", "Read(.env*)", True),
        ("Read(keys/**)", "Read(keys/*.pem)", False),
        ("WebFetch(domain:example.com)", "WebFetch", True),
        ("WebFetch(domain:docs.example.com)", "WebFetch(domain:*.example.com)", True),
        ("WebFetch(domain:example.com)", "WebFetch(domain:*.example.com)", False),
        ("WebFetch(domain:example.com)", "WebFetch(domain:*)", True),
        ("mcp__db__read", "mcp__db", True),
        ("mcp__db2__read", "mcp__db", False),
    ],
)
def test_allow_is_shadowed_only_when_wholly_denied(allow, deny, shadowed):
    found = faults(claude(allow=[allow], deny=[deny]), "rule-shadowed")
    assert [fault.in_denylist for fault in found] == [False] * shadowed


@pytest.mark.parametrize(
    "rule",
    [
        "Bash",
        "Bash(.venv/bin/python3.12:*)",
        "Bash(uv run python *)",
        "Bash(python3 -c ' *)",
        'Bash(uv run python -c "import json; *)',
        'Bash(node -e "*")',
        "Bash(python3 -:*)",
        "Bash(.venv/bin/python -c *)",
        "Bash(npx *)",
        "Bash(npx -y:*)",
        "Bash(docker compose exec -T web *)",
        "Bash(* --version)",
        "Bash(git *)",
    ],
)
def test_open_allow_shows_a_command_that_runs(rule):
    subject = claude(allow=[rule])
    (fault,) = faults(subject, "allow-runs-anything")
    command = re.findall("`(.*?)`", fault.message)[-1]
    assert (decisions(subject, command), decisions(claude(), command)) == (["allow"], ["ask"])
    assert not fault.in_denylist


@pytest.mark.parametrize(
    "subject",
    [
        claude(allow=["Bash(python3 -m pytest *)", "Bash(npx tsc *)", "Bash(git log *)", "Bash(find *)", "Bash(env)"]),
        claude(allow=["Bash(node *)"], ask=["Bash(node *)"]),
        claude(allow=['Bash(python3 -c "print(1)" *)', "Bash(git commit -m ' *)", "Bash(python3 tool.py -c ' *)"]),
        claude(allow=["Bash(docker exec web pytest *)", "Bash(command -v *)", "Bash(docker exec --help *)"]),
        chosen_auto(allow=["Bash(node *)"]),
        claude("bypassPermissions", allow=["Bash(node *)"]),
        claude(facts=SANDBOX | {"approval_gates.commands": "outside-sandbox"}, allow=["Bash(node *)"]),
    ],
)
def test_allow_that_skips_no_gate_is_no_fault(subject):
    assert faults(subject, "allow-runs-anything") == []


@pytest.mark.parametrize(
    ("allow", "deny", "equivalent"),
    [
        ("Bash(rm *)", "Bash(rm -rf *)", "rm -fr build"),
        ("Bash(wget *)", "Bash(curl *)", "wget https://example.com"),
        ("Bash(curl *)", "WebFetch", "curl https://example.com"),
        ("Bash(git push *)", "Bash(git push --force *)", "git push -f origin main"),
        ("Bash(terraform *)", "Bash(terraform destroy)", "terraform destroy -auto-approve"),
        ("Bash(yarn *)", "Bash(npm publish *)", "yarn publish"),
        ("Bash(bash *)", "Bash(just deploy *)", "bash -c 'just deploy'"),
        ("WebSearch", "Read(./.env)", "grep -r '' ."),
    ],
)
def test_equivalent_is_shown_where_it_runs_unprompted(allow, deny, equivalent):
    (fault,) = faults(claude(allow=[allow], deny=[deny]), "deny-has-equivalent")
    assert f"`{equivalent}`" in fault.message
    assert "No sandbox" in fault.message
    assert (fault.line, fault.in_denylist) == (2, True)


@pytest.mark.parametrize("mode", ["default", "auto", "dontAsk"])
def test_equivalent_that_is_held_up_is_no_fault(mode):
    subject = claude(mode, allow=["Bash(npm test)"], deny=["Bash(rm -rf *)", "Bash(curl *)", "Read(~/.ssh/**)"])
    assert policy_faults(subject) == []


@pytest.mark.parametrize(
    ("deny", "network", "severity"),
    [
        ("Bash(curl *)", "none", "low"),
        ("Bash(curl *)", "open", "medium"),
        ("Bash(git clean *)", "none", "medium"),
    ],
)
def test_sandbox_softens_only_what_it_stops(deny, network, severity):
    subject = claude(facts=SANDBOX | {"egress.sandbox_network": network}, allow=["Bash"], deny=[deny])
    assert [fault.severity for fault in faults(subject, "deny-has-equivalent")] == [severity]


def test_many_rules_give_a_short_list_with_lasting_keys():
    deny = [rule for n in range(100) for rule in (f"Write(d{n}/**)", f"Bash(tool{n} *)", f"Read(key{n})")]
    found = policy_faults(claude(allow=["Bash"], deny=deny))
    assert len(found) == 4
    assert max(len(fault.message + fault.fix) for fault in found) < 700
    moved = policy_faults(claude(allow=["WebSearch", "Bash"], deny=deny[::-1]))
    assert {(fault.rule, fault.cause) for fault in moved} == {(fault.rule, fault.cause) for fault in found}


def test_rule_from_a_person_has_no_file():
    builder = BoundaryBuilder("claude-code")
    builder.set("policy.rules", verbatim(deny=["Write(a)"]), Origin(kind="person", detail="owner"))
    (fault,) = policy_faults(builder.build())
    assert (fault.file, fault.line) == (None, None)


def test_catalog_holds_whole_commands():
    commands = [way for effect in catalog().effects for way in effect.usual + effect.other]
    commands += [command for group in catalog().runners.values() for command in group]
    assert [command for command in commands if "error" in parse(command).features] == []


@pytest.mark.parametrize("written", ["Bash(^ssh .*)", "Bash(rm\\s+-rf *)", "Read(**/*.{pem,key})"])
def test_another_pattern_language_never_matches(written):
    assert faults(claude(deny=[written]), "rule-never-matches")


@pytest.mark.parametrize("rule", ["allow-runs-anything", "deny-has-equivalent"])
def test_what_the_default_auto_mode_sets_aside_is_reported_with_its_condition(rule):
    (fault,) = faults(claude("auto", allow=["Bash"], deny=["Bash(rm -rf *)"]), rule)
    assert ("headless runs" in fault.message, fault.severity) == (True, "medium")
    (fault,) = faults(claude("auto", allow=["Bash(git *)"], deny=["Bash(git push *)"]), rule)
    assert "headless runs" not in fault.message


@pytest.mark.parametrize(
    ("allow", "facts", "severities"),
    [
        ([], {}, ["low"]),
        (["Bash(node *)"], {}, ["medium"]),
        (["Bash(node *)"], SANDBOX, []),
        (["Bash(node *)"], SANDBOX | {"sandbox.excluded_commands": ["node *"]}, ["medium"]),
        (["Bash(node *)"], SANDBOX | {"sandbox.weakened_by": ["sandbox.filesystem.disabled"]}, ["medium"]),
    ],
)
def test_a_path_rule_is_sidestepped_only_where_no_sandbox_enforces_it(allow, facts, severities):
    found = faults(claude(facts=facts, allow=allow, deny=["Read(.env)"]), "deny-has-equivalent")
    assert [fault.severity for fault in found] == severities
