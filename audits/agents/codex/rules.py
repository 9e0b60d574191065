"""Command rules, from `.rules` files and from the requirements. An allowed command runs outside the sandbox."""

import re

from audits.agents.codex.config import Config
from audits.agents.codex.files import NOT_UTF_8
from audits.agents.codex.spelling import codex_rule
from audits.agents.codex.starlark import read_program
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.layers import ABSENT, in_folder, loaded
from audits.core.parsing.paths import matches
from audits.core.parsing.spec import Context, Format

_CALL = re.compile(r"^[ \t]*+(?:prefix_rule|network_rule|host_executable)\(", re.MULTILINE)


def _check(file: ConfigFile) -> None:
    program = read_program(file)
    if _is_misplaced(file):
        file.ignore("Codex loads rules only from the `rules` folder.", "Move the file to `.codex/rules/`.")
    elif refusal := program.refusal:
        file.ignore(f"Codex cannot load these rules: {refusal.cause}.", refusal.fix, refusal.line)
    elif lines := program.unread_lines:
        shown = quoted([str(line) for line in lines], quote="")
        file.note(f"Only running the file would settle line {shown}, so the rules are not known.", lines[0])


def _is_misplaced(file: ConfigFile) -> bool:
    return matches(file.path, (".codex/*.rules", ".codex/rules/*/**/*.rules"))


RULES = Format(
    name="codex-rules",
    syntax="text",
    is_starlark=True,
    paths=in_folder("codex", "rules/*.rules"),
    names=("*.rules",),
    usual_paths={".codex/rules/default.rules": "Codex command rules"},
    recognise=lambda file: int(bool(_CALL.search(file.source.text))),
    check=_check,
    in_subfolders=("*",),
    refuses=NOT_UTF_8 | {"bom", "cr"},
)


def read(config: Config) -> None:
    files, complete = _loaded_together(config.context)
    if not (files or config.gives_defaults):
        return
    builder = config.builder
    programs = {file: read_program(file) for file in files}
    tied = {name for program in programs.values() for name in program.tied}
    # Whether an example with a path passes depends on every file's `host_executable`.
    complete = complete and not any(program.unread_lines or program.by_path & tied for program in programs.values())
    config.know("policy.rules")
    config.set("policy.precedence", "strictest")
    managed = next((root for root in config.limits.roots if _sets_limits(root)), ABSENT)
    config.set("policy.managed", bool(managed), managed)
    for block in config.limits.each("rules", "prefix_rules"):
        for entry in block.elements:
            _add_required(config, entry)
    allowed = []
    for file, program in programs.items():
        for found in program.rules:
            rule = codex_rule(found.pattern, found.decision)
            origin = file.root.origin.model_copy(update={"line": found.line})
            builder.add("policy.rules", rule, origin)
            if rule.decision == "allow":
                allowed.append((rule.pattern, origin))
            elif file.layer == "managed" and complete:
                builder.set("policy.managed", True, origin)
    stricter = {rule.pattern for rule in builder.get("policy.rules") if rule.decision != "allow"}
    if not complete:
        config.context.assume("Whether Codex can load its `.rules` files is not known, so its rules are unknown.")
        builder.forget("policy.rules")
        builder.forget("sandbox.excluded_commands")
    for pattern, origin in allowed:
        if pattern not in stricter and builder.get("sandbox.enabled") is not False:
            builder.add("sandbox.excluded_commands", pattern, origin)


def _loaded_together(context: Context) -> tuple[list[ConfigFile], bool]:
    """The files in force, and whether that is certain. Where Codex cannot load one, it applies none."""
    files = loaded(context, RULES, lambda file: (file.name, _is_misplaced(file)))
    failed = [
        file
        for file in context.files
        if file.format == RULES.name and file.status != "read" and not (file.passed_over or _is_misplaced(file))
    ]
    # Codex may never see a file from another folder, and may well load one that could not be opened here.
    culprits = [file.path for file in failed if matches(file.path, RULES.paths) and not file.source.unread]
    if not culprits:
        return files, not failed
    for file in files:
        file.status = "ignored-by-agent"
        file.note(f"Codex applies no `.rules` file while it cannot load {quoted(culprits)}.")
    return [], True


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
