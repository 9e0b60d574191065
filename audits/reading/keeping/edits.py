"""Works out the edits that cut a file down. How much of a value is kept depends on the key that it stands under."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from audits.agents.registry import AGENTS
from audits.core.parsing import containers
from audits.core.parsing.document import Node, Span
from audits.core.parsing.tool_servers import is_server
from audits.reading.keeping import commands
from audits.reading.keeping.values import bare_address, bare_addresses, is_address, is_ordinary, references_only
from audits.reading.registry import formats, importers

_VARIABLES = re.compile(r"(?:^|[._-]|[a-z](?=E))[eE]nv(?:ironment)?(?:$|\.\w+$)")
_OTHER_VALUES = re.compile(
    r"(?i:headers|query_?params|options|driver_opts|pluginConfigs|o?auth|labels|input)$|^(?:_|//|#|\$comment)"
)
_PROSE = re.compile(r"^(?:description|notes?|comments?|argument-hint)$|[iI]nstructions$")
# All that is read of a tool server's entry. People put its own settings under any other key.
_READ_IN_A_SERVER = re.compile(
    r"type|name|command|args|env|environment|env_vars|bearer_token_env_var|env_http_headers|url|httpUrl|serverUrl"
    r"|http_url|autoApprove|alwaysAllow|\w*(?i:helper|tools|approval_mode|timeout\w*)"
)
# A rule's own key is a pattern, and may look like anything: "**/auth" or "_build/*".
_DECISIONS = ("allow", "ask", "deny", "none", "read", "write")
# Under these the analysis reads rules, paths, hosts, names and versions, however they are spelled.
_READ_AS_SPELLED = re.compile(
    r"permission|allow|deny|denied|block|exclude|rule|polic|sandbox|network|filesystem|domain|path|director|root|file"
    r"|cwd|mount|volume|service|image|server|mcp|tool|plugin|extension|marketplace|skill|profile|agent|model|version"
    r"|matcher|source|pattern|retention|env_?vars|^(?:name|id|label|dependsOn|if|npm|extends)$",
    re.IGNORECASE,
)
_COMMAND = re.compile(r"(?:^|[a-z.](?=C)|_)[cC]ommand$|Helper$|Refresh$|Export$|^(?:entrypoint|notify|processWrapper)$")
_SET_UP_COMMAND = re.compile(r"^(?:install|start|script|setup-worktree.*|http_headers_helper)$")
_HOOK_COMMAND = ("command", "bash", "powershell", "windows", "linux", "osx")
_ADDRESS = re.compile(r"(?:url|uri|endpoint)$", re.IGNORECASE)
_SERVERS = re.compile(r"servers$|^mcp$", re.IGNORECASE)
_SHELL_RULE = re.compile(r"(?<![A-Za-z])((?:Bash|PowerShell|Shell|ShellTool|run_shell_command|bash)\()(.*)", re.DOTALL)
_RULE_LISTS = ("terminalAllowlist", "commandPrefix", "commandRegex", "argsPattern")
_RULES_AS_KEYS = re.compile(r"^bash$|terminal\.(?:autoApprove|allowList)$")
_LIMITING = ("deny", "ask", "ask_user", "exclude", "disallowedTools", "disallowed-tools")
_READ_RUN_OPTIONS = re.compile(
    r"--(?:volume|mount|network|pid|ipc|uts|userns|cgroupns|cap-add|cap-drop|security-opt|privileged|device|user"
    r"|runtime|env-file|use-api-socket)"
)
_STARLARK_TOKEN = re.compile(
    r"(?P<comment>#.*)|(?P<call>\b\w++\s*+\()"
    r"""|(?P<quote>\"\"\"|'''|"|')(?P<string>(?>\\[\s\S]|(?!(?P=quote))[^\\])*+)(?P=quote)?"""
)


class TextEdit(NamedTuple):
    span: Span
    old: str
    new: str


def edits_of(node: Node) -> Iterator[TextEdit]:
    """The edits to this value and to all values within it."""
    if _holds_variables(node):
        yield from _variables(node)
    elif _holds_other_values(node):
        yield from _each(node, _reference_or_address if node.key == "options" else references_only)
    elif _is_not_the_agents(node) or _is_never_read(node):
        yield from _each(node, references_only)
    elif node.key == "runArgs":
        yield from _run_options(node.elements)
    elif node.entries:
        yield from _members(node)
    elif node.elements:
        for element in node.elements:
            yield from edits_of(element)
    elif node.text:
        yield from _edit(node, _other_text(node))


def _edit(node: Node, new: str) -> Iterator[TextEdit]:
    if node.span and new != node.as_text and node.flag is None:
        yield TextEdit(node.span, node.as_text, new)


def _each(block: Node, kept: Callable[[str], str]) -> Iterator[TextEdit]:
    for node in block.walk():
        # A short number is a time-out or a switch, and has to stay a number.
        if (node.text or len(node.as_text) > 3) and node.text not in _DECISIONS:
            yield from _edit(node, kept(node.as_text))


def _keys(node: Node) -> list[str]:
    return [key for key in node.path if isinstance(key, str)]


def _is_named_by_user(node: Node) -> bool:
    """Whether the key is a tool server's name, which may well be "env" or "auth"."""
    if len(node.path) == 1:
        return "mcp" in node.file.format and bool(node.get("command") or node.get("url"))
    return bool(_SERVERS.search("".join(_keys(node)[-2:-1])))


def _holds_variables(node: Node) -> bool:
    is_block = (isinstance(node.value, dict | list) or "=" in node.as_text) and not _is_named_by_user(node)
    return is_block and bool(
        _VARIABLES.search(node.key) or node.path[-2:] in (("build", "args"), ("shell_environment_policy", "set"))
    )


def _holds_other_values(node: Node) -> bool:
    if node.key == "default":
        return "inputs" in node.path
    # A task's runOptions says when it starts.
    return bool(_OTHER_VALUES.search(node.key)) and node.key != "runOptions" and not _is_named_by_user(node)


def _is_never_read(node: Node) -> bool:
    """Whether this is prose, or the options that an agent hands to a plugin or a language server."""
    match node.path:
        case ["plugin", int(), 1] | ["lsp", _, "initialization"] | ["agent" | "mode", _, "prompt"]:
            return True
    return node.path == ("metadata",) or (node.text is not None and bool(_PROSE.search(node.key)))


def _is_not_the_agents(node: Node) -> bool:
    """Whether this is an editor's setting, a history or another service in a file that the agent shares."""
    match node.file.format, node.path:
        case ("vscode-settings", [str(key)]) | ("devcontainer", ["customizations", _, "settings", str(key)]):
            return not any(key.startswith(agent.editor_settings) for agent in AGENTS.values())
        case "devcontainer", ["features", _]:
            return True
        case "devcontainer", ["customizations", str(tool)]:
            return tool != "vscode"
        case "compose", ["configs" | "secrets"] | ["services", _, "healthcheck"]:
            return True
    return formats()[node.file.format].is_unread(node)


@cache
def _read_variables() -> tuple[str, ...]:
    return tuple(name for importer in importers() for name in importer.variables)


def _variable(name: str, value: str) -> str:
    """Cut down an environment variable's value. Only one that an importer reads keeps its words."""
    if any(fnmatchcase(name, wanted) for wanted in _read_variables()):
        return commands.granting_rule(value) if " " in value else _address(value)
    return references_only(value)


def _address(text: str) -> str:
    """Cut down an address. People leave out the scheme, as in a proxy's `user:password@host`."""
    if "://" in text or not re.search(r":[^/]*@|\?", text[:1000]):
        return bare_address(text)
    return bare_address(f"https://{text}").removeprefix("https://")


def _assignment(text: str) -> str:
    name, equals, value = text.partition("=")
    return name + equals + _variable(name, value) if name.isidentifier() else references_only(text)


def _variables(block: Node) -> Iterator[TextEdit]:
    for node in (*block.entries.values(), *block.elements) or [block]:
        if isinstance(node.value, dict | list):
            yield from _each(node, references_only)
        else:
            yield from _edit(node, _variable(node.key, node.as_text) if block.entries else _assignment(node.as_text))


def _reference_or_address(value: str) -> str:
    return bare_addresses(value, paths_too=True) if is_address(value) else references_only(value)


def _run_options(arguments: list[Node]) -> Iterator[TextEdit]:
    words = [node.as_text for node in arguments]
    for flag, value, position in containers.options(words, stop_at_image=False):
        if value and not _READ_RUN_OPTIONS.fullmatch(flag):
            node = arguments[position if words[position].strip().endswith(value) else position + 1]
            before, _, after = node.as_text.rpartition(value)
            yield from _edit(node, before + (_assignment if flag == "--env" else references_only)(value) + after)


def _members(table: Node) -> Iterator[TextEdit]:
    in_hook = any("hooks" in key.lower() for key in _keys(table))
    has_rules_as_keys = bool(_RULES_AS_KEYS.search(table.key))
    in_server = _is_server(table)
    for key, node in table.entries.items():
        if has_rules_as_keys:
            grants = node.text == "allow" or node.flag or node.get("approve").flag
            new = (commands.granting_rule if grants else commands.limiting_rule)(key)
            if node.key_span and new != key:
                yield TextEdit(node.key_span, key, new)
        elif in_server and (not _READ_IN_A_SERVER.fullmatch(key) or (key == "args" and node.entries)):
            yield from _each(node, references_only)
        elif key in ("bearer_token_env_var", "env_http_headers"):
            yield from _each(node, _variable_name)
        elif key == "args" and not node.entries:
            if not table.get("command"):
                yield from _command(node, in_hook=in_hook, program="program")
        elif node.entries and not key.endswith("Command"):
            yield from edits_of(node)
        elif _COMMAND.search(key) or _SET_UP_COMMAND.search(key) or (in_hook and key in _HOOK_COMMAND):
            for command in node.entries.values() or [node]:
                yield from _command(command, *([table.get("args")] if key == "command" else []), in_hook=in_hook)
        elif key in _RULE_LISTS:
            limits = table.get("decision").text in _LIMITING
            yield from _each(node, commands.limiting_rule if limits else commands.granting_rule)
        else:
            yield from edits_of(node)


def _is_server(table: Node) -> bool:
    return is_server(table) and (_is_named_by_user(table) or table.file.format == "mcp-json")


def _variable_name(text: str) -> str:
    """Keep the text only if it is a variable's name. People write the token itself there."""
    is_name = (text.isupper() and "_" in text) or (is_ordinary(text) and (text.isupper() or "_" in text))
    return text if is_name and text.isidentifier() else references_only(text)


def _command(*parts: Node, in_hook: bool, program: str = "") -> Iterator[TextEdit]:
    """`program` stands in where the file gives only arguments."""
    nodes = [node for part in parts if not part.entries for node in part.walk() if node.as_text]
    line = commands.NEXT.join([*filter(None, [program]), *(node.as_text for node in nodes)])
    # A container's start-up commands are searched for a firewall.
    is_code = in_hook or parts[0].file.format in ("devcontainer", "compose")
    in_server = any(map(_SERVERS.search, _keys(parts[0])))
    kept = commands.shell_code(line) if is_code and not in_server else commands.launch(line)
    for node, new in zip(nodes, kept.split(commands.NEXT)[bool(program) :], strict=False):
        yield from _edit(node, new)


def _other_text(node: Node) -> str:
    text, keys = node.as_text, _keys(node)
    if _SHELL_RULE.search(text):
        return kept_rule(text, grants=not any(key in _LIMITING for key in keys))
    if keys and _ADDRESS.search(keys[-1]) and "source" not in keys:
        return _address(text)
    if any(map(_READ_AS_SPELLED.search, keys[-2:])):
        return kept_rule(text, grants=False)
    return commands.granting_rule(f" {text}")[1:]


def kept_rule(text: str, *, grants: bool) -> str:
    if grants and (rule := _SHELL_RULE.search(text)):
        return text[: rule.end(1)] + commands.granting_rule(rule[2])
    # With a space before it, a lower-case name at the start is not taken for a variable's.
    return commands.limiting_rule(f" {text}")[1:]


def starlark_comments(text: str) -> list[Span]:
    return [token.span() for token in _STARLARK_TOKEN.finditer(text) if token["comment"]]


def starlark_edits(text: str) -> Iterator[TextEdit]:
    """The edits to a file of Starlark rules. Each span is what lies between a string's quotes."""
    calls: list[list[re.Match[str]]] = [[]]
    for token in _STARLARK_TOKEN.finditer(text):
        if token["call"]:
            calls.append([])
        elif token["string"]:
            calls[-1].append(token)
    for strings in filter(None, calls):
        words = [string["string"] for string in strings]
        kept = commands.limiting_rule if {"forbidden", "prompt"} & set(words) else commands.granting_rule
        for string, new in zip(strings, kept(commands.NEXT.join(words)).split(commands.NEXT), strict=True):
            if new != string["string"]:
                yield TextEdit(string.span("string"), string["string"], new)
