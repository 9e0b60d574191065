"""Generates each agent's settings and rules, spread over its layers."""

import json
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import tomlkit

from audits.reading import SourceFile


@dataclass(frozen=True)
class Entry:
    """One setting or rule, which a smaller policy can do without. A list is added to what the key holds."""

    path: str
    keys: tuple[str, ...]
    value: Any
    needed: bool = False


def files_of(entries: Sequence[Entry]) -> list[SourceFile]:
    documents: dict[str, dict[str, Any]] = {}
    for entry in entries:
        table = documents.setdefault(entry.path, {})
        *parents, key = entry.keys
        for parent in parents:
            table = table.setdefault(parent, {})
        table[key] = table.get(key, []) + entry.value if isinstance(entry.value, list) else entry.value
    return [SourceFile(path, _written(path, data)) for path, data in documents.items()]


def _written(path: str, data: dict[str, Any]) -> str:
    if path.endswith(".rules"):
        return "\n".join(data["lines"])
    return tomlkit.dumps(data) if path.endswith(".toml") else json.dumps(data)


def _rules(random: Random, calls: Sequence[str]) -> Iterator[tuple[list[str], str]]:
    """The first words of each call, with a decision."""
    for call in calls:
        words = shlex.split(call)[: random.choice((1, 2, 2, 2, 3))]
        yield words, random.choices(("allow", "ask", "deny"), (5, 2, 3))[0]


def _wildcard(random: Random, words: list[str], *own_forms: str) -> str:
    form = random.choice(("{0} *", "{0} *", "{0} *", "{0}*", "{0}", "{1} * {2}", "* {2} *", *own_forms))
    return form.format(" ".join(words), words[0], words[-1])


def _claude_code(random: Random, calls: Sequence[str]) -> Iterator[Entry]:
    layers = ["home/me/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"]
    layers += ["etc/claude-code/managed-settings.json"] * (random.random() < 0.3)
    # With no mode, or in `auto`, a language model decides, and a script has taken its place.
    mode = random.choices(("default", "acceptEdits", "dontAsk", "bypassPermissions"), (6, 2, 1, 1))[0]
    yield Entry(layers[0], ("permissions", "defaultMode"), mode, needed=True)
    rules = [(f"Bash({_wildcard(random, words, *['{0}:*'] * 4)})", how) for words, how in _rules(random, calls)]
    others = [("Bash", "allow"), ("Read(./.env)", "deny"), ("Edit(./out.txt)", "deny"), ("Edit", "allow")]
    for rule, decision in rules + [other for other in others if random.random() < 0.2]:
        yield Entry(random.choice(layers), ("permissions", decision), [rule])
    if random.random() < 0.1:
        yield Entry(layers[0], ("sandbox", "enabled"), True)
        yield Entry(layers[0], ("sandbox", "autoAllowBashIfSandboxed"), True)


def _codex(random: Random, calls: Sequence[str]) -> Iterator[Entry]:
    config = "home/me/.codex/config.toml"
    yield Entry(config, ("approval_policy",), random.choice(("on-request", "on-request", "never")), needed=True)
    sandbox = random.choices(("workspace-write", "read-only", "danger-full-access"), (3, 1, 2))[0]
    yield Entry(random.choice((config, ".codex/config.toml")), ("sandbox_mode",), sandbox)
    for words, decision in _rules(random, calls):
        pattern: list[Any] = list(words)
        if len(words) > 1 and random.random() < 0.2:
            pattern[1] = [words[1], random.choice(("push", "install", "test"))]
        word = {"allow": "allow", "ask": "prompt", "deny": "forbidden"}[decision]
        path = random.choice(("home/me/.codex/rules/default.rules", ".codex/rules/team.rules"))
        yield Entry(path, ("lines",), [f'prefix_rule(pattern={json.dumps(pattern)}, decision="{word}")'])


def _gemini_cli(random: Random, calls: Sequence[str]) -> Iterator[Entry]:
    layers, tool = ("home/me/.gemini/settings.json", ".gemini/settings.json"), "run_shell_command"
    mode = random.choices(("default", "auto_edit"), (4, 1))[0]
    yield Entry(layers[0], ("general", "defaultApprovalMode"), mode, needed=True)
    in_settings = random.choice((0, 0, 0.5, 1))
    allowing = random.choice(("allowed", "allowed", "core"))
    policies = ["home/me/.gemini/policies/mine.toml", "home/me/.gemini/policies/team.toml"]
    if random.random() < 0.25:
        yield Entry(policies[0], ("rule",), [{"toolName": tool, "decision": "allow", "priority": 1}])
    for words, decision in _rules(random, calls):
        prefix = " ".join(words)
        if random.random() < in_settings:
            key = {"allow": allowing, "ask": "confirmationRequired", "deny": "exclude"}[decision]
            yield Entry(random.choice(layers), ("tools", key), [f"{tool}({prefix})"])
            continue
        rule: dict[str, Any] = {"toolName": tool, "decision": decision.replace("ask", "ask_user")}
        rule["priority"] = random.randrange(10, 900)
        is_regex = random.random() < 0.2 and prefix.replace(" ", "").isalpha()
        rule |= {"commandRegex": prefix.replace(" ", " .*")} if is_regex else {"commandPrefix": prefix}
        if decision == "allow" and random.random() < 0.2:
            rule["allowRedirection"] = True
        yield Entry(random.choice(policies), ("rule",), [rule])


def _opencode(random: Random, calls: Sequence[str]) -> Iterator[Entry]:
    places: list[tuple[str, tuple[str, ...]]] = [
        ("home/me/.config/opencode/opencode.json", ("permission",)),
        ("opencode.json", ("permission",)),
        ("opencode.json", ("agent", "build", "permission")),
    ]
    yield Entry("opencode.json", ("share",), "disabled", needed=True)
    rules = [(_wildcard(random, words), decision) for words, decision in _rules(random, calls)]
    if rest := random.choice(("ask", "ask", "allow", "deny", "")):
        path, keys = random.choice(places[:2])
        yield Entry(path, (*keys, "bash", "*"), rest)
    for pattern, decision in rules:
        path, keys = random.choices(places, (2, 4, 1))[0]
        yield Entry(path, (*keys, "bash", pattern), decision)
    if random.random() < 0.3:
        yield Entry("opencode.json", ("permission", "external_directory"), random.choice(("allow", "deny")))


POLICIES: dict[str, Callable[[Random, Sequence[str]], Iterator[Entry]]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini-cli": _gemini_cli,
    "opencode": _opencode,
}
