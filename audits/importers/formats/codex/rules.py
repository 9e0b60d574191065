"""Command rules, from `.rules` files and from the requirements. An allowed command runs outside the sandbox."""

import re

from audits.importers.document import ConfigFile, Node, listed
from audits.importers.formats.codex.config import Config
from audits.importers.layers import ABSENT, in_folder, loaded
from audits.importers.paths import matches
from audits.importers.spec import Format
from audits.policy.spelling import codex_rule
from audits.regexes import lazy_regex

_CALL = lazy_regex(r"^[ \t]*+(?:prefix_rule|network_rule|host_executable)\(", re.MULTILINE)


def _check(file: ConfigFile) -> None:
    from audits.importers.formats.codex.starlark import read_program

    if lines := read_program(file).unread_lines:
        shown = listed([str(line) for line in lines], quote="")
        file.note(f"Only running the file would settle line {shown}, so the rules made there are not known.", lines[0])
        file.assumptions.append(f"{file.path} computes some of its rules. Those are not among the rules shown.")
    if matches(file.path, (".codex/*.rules",)):
        file.ignore("Codex loads rules only from the `rules` folder.", "Move the file to `.codex/rules/`.")


RULES = Format(
    name="codex-rules",
    syntax="text",
    agents=("codex",),
    paths=in_folder("codex", "rules/*.rules"),
    names=("*.rules",),
    usual_paths={".codex/rules/default.rules": "Codex command rules"},
    recognise=lambda file: int(bool(_CALL.search(file.source.text))),
    check=_check,
)


def read(config: Config) -> None:
    from audits.importers.formats.codex.starlark import read_program

    files = loaded(config.context, RULES, lambda file: file.name)
    if not (files or config.gives_defaults):
        return
    builder, complete = config.builder, True
    config.know("policy.rules")
    config.set("policy.precedence", "strictest")
    managed = next((root for root in config.limits.roots if _sets_limits(root)), ABSENT)
    config.set("policy.managed", bool(managed), managed)
    for block in config.limits.each("rules", "prefix_rules"):
        for entry in block.elements:
            _add_required(config, entry)
    allowed = []
    for file in files:
        program = read_program(file)
        complete = complete and not program.unread_lines
        for found in program.rules:
            rule = codex_rule(found.pattern, found.decision)
            origin = file.root.origin.model_copy(update={"line": found.line})
            builder.add("policy.rules", rule, origin)
            if rule.decision == "allow":
                allowed.append((rule.pattern, origin))
            elif file.layer == "managed":
                builder.set("policy.managed", True, origin)
    if not complete:
        builder.forget("sandbox.excluded_commands")
    stricter = {rule.pattern for rule in builder.get("policy.rules") if rule.decision != "allow"}
    for pattern, origin in allowed:
        if pattern not in stricter and builder.get("sandbox.enabled") is not False:
            builder.add("sandbox.excluded_commands", pattern, origin)


def _sets_limits(root: Node) -> bool:
    limits = [node for key, node in root.entries.items() if key.startswith("allowed_")]
    return any(limits) or bool(root.get("permissions", "filesystem", "deny_read").strings)


def _add_required(config: Config, entry: Node) -> None:
    positions = [(part.get("token") or part.get("any_of")).strings for part in entry.get("pattern").elements]
    decision = entry.get("decision").as_text
    if decision in ("prompt", "forbidden") and positions and all(positions):
        rule = codex_rule([[word.as_text for word in words] for words in positions], decision)
        config.builder.add("policy.rules", rule, entry.origin)
        config.set("policy.managed", True, entry)
    else:
        fix = (
            'Write `pattern = [{ token = "git" }, { any_of = ["push"] }]`, and `decision = "prompt"` or `"forbidden"`.'
        )
        entry.fault("key-has-no-effect", "high", "Codex does not accept this rule in its requirements.", fix)
