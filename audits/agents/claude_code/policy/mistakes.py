"""Claude Code rules that never match, are anchored in the wrong place, or always lose to another."""

import re
from collections.abc import Iterator, Sequence

from audits.agents.claude_code.policy.rules import RuleSet, bash_pattern, path_rule, read_rule
from audits.core.boundary import Boundary, Rule
from audits.core.policy.model import Mistake, Shadow
from audits.core.policy.paths import HOME_FOLDERS, HOME_ROOTS, SYSTEM_FOLDERS
from audits.core.policy.patterns import ANY, MOST_COMPARED
from audits.core.policy.programs import names

_TOOLS = names("Bash PowerShell Read Edit Write MultiEdit NotebookEdit Glob Grep WebFetch WebSearch Agent Task Skill")
# What people write for a tool: its name in another case, or another agent's name for it.
_MEANT = {tool.lower(): tool for tool in _TOOLS} | {
    **dict.fromkeys(("shell", "sh", "run", "exec", "execute", "terminal", "run_shell_command"), "Bash"),
    **dict.fromkeys(("delete", "remove", "create", "update", "writefile", "write_file"), "Edit"),
    **dict.fromkeys(("view", "readfile", "read_file"), "Read"),
    **dict.fromkeys(("fetch", "web_fetch"), "WebFetch"),
}
_PLAIN_COMMAND = re.compile(r"[\w ./-]*\w(:\*| \*)?")
_PATH_TOOL = {"Write": "Edit", "MultiEdit": "Edit", "NotebookEdit": "Edit", "Glob": "Read", "Grep": "Read"}
_MAIN_INPUT = {"Bash": "command", "PowerShell": "command", "Read": "file_path", "Edit": "file_path", "WebFetch": "url"}
# Folders that a project may well have at its own root are left out.
_MACHINE_FOLDERS = (SYSTEM_FOLDERS | HOME_ROOTS | {"mnt", "srv", "Volumes", "~"}) - {"bin", "lib", "dev", "run"}
_MACHINE_PATHS = re.compile(r"/(?:run/secrets|private/(?:etc|var|tmp)|dev/(?:sd|disk|nvme|mem)|[a-z]/Users)")


def mistakes(boundary: Boundary, rules: Sequence[Rule]) -> Iterator[Mistake]:
    written = {(rule.decision, rule.pattern) for rule in rules}
    for rule in rules:
        tool, specifier = read_rule(rule)
        found = _wrong_tool(rule, tool, specifier)
        if not found and specifier is not None:
            found = _wrong_specifier(rule, tool, specifier) or _wrong_anchor(rule, tool, specifier, boundary)
        # Beside its corrected twin, a dead rule misleads nobody.
        if found and (rule.decision, found.corrected) not in written:
            yield found


def _wrong_tool(rule: Rule, tool: str, specifier: str | None) -> Mistake | None:
    if "(" in tool or ")" in tool:
        whole = rule.pattern.strip() if rule.pattern.strip().endswith(")") else rule.pattern + ")"
        return Mistake(rule, "malformed", "A rule must end with its closing bracket.", whole if "(" in tool else "")
    if specifier == "":
        return Mistake(rule, "empty", "A rule with empty brackets is skipped.", tool)
    if tool.startswith("mcp__") and specifier is not None:
        return Mistake(rule, "mcp-specifier", "A settings file's MCP rule is skipped if it has brackets.", tool)
    if "*" in tool and re.fullmatch(r"[\w*-]+", tool):
        if rule.decision == "allow" and not re.match(r"mcp__[^*]+?__", tool):
            return Mistake(rule, "allow-glob", "An allow rule may use `*` in a tool's name only after `mcp__server__`.")
        return None
    if tool in _TOOLS or tool.startswith("mcp__"):
        return None
    if meant := _MEANT.get(tool.strip().lower()):
        why = "Claude Code has no tool of that name, and names are case-sensitive."
        if specifier is None:
            return Mistake(rule, "tool-name", why, meant)
        return Mistake(rule, "tool-name", why, f"{_PATH_TOOL.get(meant, meant)}({specifier})")
    if specifier is None and not re.fullmatch(r"[A-Z]\w*", tool):
        is_path = " " not in tool and (tool.startswith((".", "~", "*")) or "/" in tool)
        corrected = f"Read({tool})" if is_path else f"Bash({tool})" if "*" in tool else f"Bash({tool} *)"
        return Mistake(rule, "no-tool", "A rule starts with a tool's name, so this is read as one.", corrected)
    return None


def _wrong_specifier(rule: Rule, tool: str, specifier: str) -> Mistake | None:
    if right := _PATH_TOOL.get(tool):
        why = "Paths are checked against `Read` and `Edit` rules only."
        return Mistake(rule, "path-on-other-tool", why, f"{right}({specifier})")
    name, colon, value = (piece.strip() for piece in specifier.partition(":"))
    if colon and name == _MAIN_INPUT.get(tool) and value != "*":
        corrected = f"WebFetch(domain:{_host(value)})" if tool == "WebFetch" else f"{tool}({value})"
        return Mistake(rule, "main-input", "A rule cannot test a tool's main input by name.", corrected)
    if tool == "WebFetch" and name != "prompt" and (name != "domain" or "/" in value):
        host = _host(value if name == "domain" else specifier)
        why = "`WebFetch` rules match a host name after `domain:`, with no scheme or path."
        return Mistake(rule, "fetch-domain", why, f"WebFetch(domain:{host})")
    if tool in ("Read", "Edit"):
        return _wrong_path(rule, tool, specifier)
    if tool != "Bash" or _PLAIN_COMMAND.fullmatch(specifier) or not bash_pattern(rule):
        return None
    return _foreign_syntax(rule, specifier) or _wrong_command(rule, specifier)


def _wrong_path(rule: Rule, tool: str, path: str) -> Mistake | None:
    if re.search(r"(?<!\$)\{[^{},]*,[^{}]*\}", path):
        return Mistake(rule, "braces", "Paths are gitignore patterns, in which braces are literal.")
    if re.match(r"[~.\w*-]+\\[\w.*]", path):
        why = "Paths are matched in POSIX form, in which a backslash is no separator."
        return Mistake(rule, "backslash", why, "{}({})".format(tool, path.replace("\\", "/")))
    return None


def _foreign_syntax(rule: Rule, specifier: str) -> Mistake | None:
    if re.match(r"\^\w", specifier) or re.match(r"\w+\\s[+*]", specifier):
        return Mistake(rule, "regex", "A rule is no regular expression; only `*` is a wildcard.")
    if quoted := re.fullmatch(r"""(["'])([\w-]+[ :][^"']*\*)\1""", specifier):
        return Mistake(rule, "quoted", "Quotes around a pattern are part of it.", f"Bash({quoted[2]})")
    return None


def _host(address: str) -> str:
    return address.rpartition("://")[2].partition("/")[0]


def _wrong_command(rule: Rule, specifier: str) -> Mistake | None:
    stem = specifier.removesuffix(":*")
    spaced = " ".join(stem.replace(":*", " *").split())
    corrected = f"Bash({spaced}{' *' if stem != specifier and not spaced.endswith('*') else ''})"
    if rule.decision == "allow" and "*" in stem:
        # A working wildcard in the middle would approve far more than its author meant.
        corrected = ""
    if re.search(r":\*\s", specifier):
        return Mistake(rule, "colon-star", "`:*` is a wildcard only at the very end of a rule.", corrected)
    if stem != specifier and "*" in stem:
        return Mistake(rule, "star-in-prefix", "In a rule that ends with `:*`, every other `*` is literal.", corrected)
    if stem != specifier and stem.endswith(" "):
        return Mistake(rule, "space-in-prefix", "A space before `:*` makes a prefix that no command has.", corrected)
    if re.match(r"[\w-]+:[^\s*]", stem):
        why = "A colon does not separate a program from its arguments."
        return Mistake(rule, "colon-for-space", why, corrected.replace(":", " ", 1))
    operators = (" && ", " | ") if rule.decision == "allow" else (" && ",)
    if "*" in specifier and not set(specifier) & set("'\"") and any(found in specifier for found in operators):
        return Mistake(rule, "operator", "The line is cut at its operators before such a wildcard rule sees it.")
    if rule.decision != "allow" and "*" in specifier and re.search(r"[^\s|*]\||\|[^\s|*]|^\S+ \*\|", stem):
        why = "A pipeline is matched with one space on each side of `|`."
        return Mistake(rule, "tight-pipe", why, f"Bash({' | '.join(piece.strip() for piece in specifier.split('|'))})")
    return None


def _wrong_anchor(rule: Rule, tool: str, path: str, boundary: Boundary) -> Mistake | None:
    def mistake(cause: str, why: str, corrected: str) -> Mistake:
        return Mistake(rule, cause, why, f"{tool}({corrected})", "rule-path-anchor")

    if tool not in ("Read", "Edit"):
        return None
    if variable := re.match(r"(\$HOME|\$\{HOME\}|%USERPROFILE%)[/\\]", path):
        return mistake("variable", "Variables are not expanded in a path.", "~/" + path[variable.end() :])
    if variable := re.match(r"(\$\{?(CLAUDE_PROJECT_DIR|PWD)\}?|\$\{workspaceFolder\})/", path):
        return mistake("variable", "Variables are not expanded in a path.", "./" + path[variable.end() :])
    if re.match(r"[A-Za-z]:[/\\]", path):
        corrected = f"//{path[0].lower()}{path[2:]}".replace("\\", "/")
        return mistake("drive", "Windows paths are matched in POSIX form, from `//` and the drive's letter.", corrected)
    if path.startswith("/") and not path.startswith("//"):
        origin = boundary.origin("policy.rules", rule)
        if path.split("/")[1] in _MACHINE_FOLDERS or _MACHINE_PATHS.match(path):
            why = "One leading slash anchors a path at the settings' own folder, not at the file system's root."
            return mistake("one-slash", why, path[1:] if path.startswith("/~") else "/" + path)
        if origin and origin.layer == "user":
            why = "In user settings, one leading slash anchors a path at `~/.claude`, not at the project."
            return mistake("user-slash", why, "." + path)
    bare = path.removeprefix("**/")
    if rule.decision != "allow" and bare.partition("/")[0] in HOME_FOLDERS:
        why = "A relative pattern matches under the project only, and this folder lies in the home folder."
        return mistake("home-folder", why, "~/" + bare)
    return None


def shadows(boundary: Boundary, rules: Sequence[Rule], *, deny: RuleSet, ask: RuleSet) -> Iterator[Shadow]:
    stricter = {"ask": (deny,), "allow": (deny, ask)}
    paths = [rule for rule in rules if rule.decision != "deny" and read_rule(rule)[0] in ("Read", "Edit")]
    uncompared = set(paths[MOST_COMPARED:])
    for rule in (rule for rule in rules if rule.decision != "deny" and rule not in uncompared):
        if winner := next(filter(None, (_covering(boundary, rule, other) for other in stricter[rule.decision])), None):
            yield Shadow(rule, winner)


def _covering(boundary: Boundary, rule: Rule, stricter: RuleSet) -> Rule | None:
    tool, specifier = read_rule(rule)
    if whole := stricter.for_tool(tool):
        return whole
    if pattern := bash_pattern(rule):
        if rule.decision == "ask" and len(pattern.pieces) == 1:
            return stricter.exact.get(pattern.head)
        return next(iter(stricter.commands.covering(pattern)), None)
    if (path := path_rule(rule, boundary)) and not path.negated:
        start = {".": "", "~": "~/", "/": "/"}[path.anchor]
        # One path for each depth that `**` may stand for: none, and more than a single `*` could cover.
        shallow, deep = (
            start + "/".join(name for segment in path.segments for name in (gap if segment == "**" else [segment]))
            for gap in ([], [ANY, ANY])
        )
        return stricter.for_path(tool, shallow.replace("*", ANY)) and stricter.for_path(tool, deep.replace("*", ANY))
    if tool == "WebFetch" and specifier:
        host = specifier.removeprefix("domain:").lower().split(".")
        wider = ("domain:" + ".".join(["*", *host[start:]]) for start in range(1, min(len(host), 10) + 1))
        if found := next(filter(None, (stricter.by_call.get((tool, domain)) for domain in wider)), None):
            return found
    return stricter.by_call.get((tool, specifier))
