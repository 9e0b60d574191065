"""Claude Code's rule strings, read into matchers."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from audits.core.boundary import Boundary, Rule
from audits.core.policy.paths import is_under, segments_match
from audits.core.policy.patterns import ANY, Pattern, PatternIndex
from audits.core.policy.spelling import read_call

_SPACES = re.compile("  +")
_WILDCARD = re.compile(r"(?<!\\)\*")
_GLOB = re.compile(r"[*?\[]")
_PARAMETER = re.compile(r"\s*(command|description|timeout|run_in_background|dangerouslyDisableSandbox)\s*:(?!\*$)")


def read_rule(rule: Rule) -> tuple[str, str | None]:
    """The tool and specifier. `Tool(*)` is the bare tool."""
    tool, specifier = read_call(rule.pattern)
    return "Agent" if tool == "Task" else tool, None if specifier == "*" else specifier


def names_tool(rule: Rule, tool: str) -> bool:
    """Whether a rule is about every use of a tool. A glob over tool names is skipped in an allow rule."""
    name, specifier = read_rule(rule)
    if specifier is not None:
        return False
    return name == tool or ("*" in name and rule.decision != "allow" and Pattern.glob(name).matches(tool))


def command_pattern(specifier: str) -> Pattern:
    text = specifier.replace("\\(", "(").replace("\\)", ")")
    if text.endswith(":*"):
        # What comes before `:*` is literal, its stars and its trailing space included.
        return Pattern.prefix(_SPACES.sub(" ", text[:-2]))
    spaced = _SPACES.sub(" ", text) if "*" in text else text
    pieces = tuple([piece.replace("\\*", "*") for piece in _WILDCARD.split(spaced.strip())])
    return Pattern(pieces, arguments_optional=len(pieces) == 2 and text.endswith(" *"))


def bash_pattern(rule: Rule) -> Pattern | None:
    """The pattern of a `Bash(...)` rule that tests the command's text."""
    tool, specifier = read_rule(rule)
    return command_pattern(specifier) if tool == "Bash" and specifier and not _PARAMETER.match(specifier) else None


class PathRule(NamedTuple):
    rule: Rule
    tool: str
    # "/", "~" or "." for the project.
    anchor: str
    segments: tuple[str, ...]
    # For a `!` rule, which reopens paths that the relative rules before it in its file closed.
    negated: bool
    relative: bool
    file: str | None

    def matches(self, path: str) -> bool:
        if path.startswith(("/", "~")) or is_under(path, ".."):
            anchor, names = path[0], path.split("/")[1:]
        else:
            anchor, names = ".", [] if path == "." else path.split("/")
        if self.anchor == "/" and anchor != "/":
            return segments_match(self.segments, [ANY, *names])
        return anchor == self.anchor and not is_under(path, "..") and segments_match(self.segments, names)


def path_rule(rule: Rule, boundary: Boundary) -> PathRule | None:
    tool, specifier = read_rule(rule)
    if tool not in ("Read", "Edit") or not specifier:
        return None
    origin = boundary.origin("policy.rules", rule)
    text = specifier.removeprefix("!")
    relative = text != specifier or not text.startswith(("/", "~/"))
    segments = tuple(segment for segment in text.split("/") if segment not in ("", "."))
    anchor = "."
    if relative:
        any_depth = len(segments) == 1 or (segments[1:] == ("**",) and rule.decision != "allow")
        segments = ("**", *segments) if any_depth else segments
    elif text.startswith("//"):
        anchor = "/"
    elif text.startswith("~"):
        anchor, segments = "~", segments[1:]
    elif origin and origin.layer == "user":
        anchor, segments = "~", (".claude", *segments)
    return PathRule(rule, tool, anchor, segments, text != specifier, relative, origin.file if origin else None)


class RuleSet:
    """The rules of one decision."""

    def __init__(self, boundary: Boundary, rules: Sequence[Rule]) -> None:
        self.by_call = {read_rule(rule): rule for rule in rules}
        whole_tools = (rule for (_, specifier), rule in self.by_call.items() if specifier is None)
        self.every_command = next((rule for rule in whole_tools if names_tool(rule, "Bash")), None)
        self._tool_globs: PatternIndex[Rule] = PatternIndex()
        for (tool, specifier), rule in self.by_call.items():
            if specifier is None and "*" in tool:
                self._tool_globs.add(Pattern.glob(tool), rule)
        self.paths = [found for rule in rules if (found := path_rule(rule, boundary))]
        # By one name that a matching path must hold; "" for the patterns that name none.
        self._paths_by_name: dict[tuple[str, str], list[int]] = {}
        for position, found in enumerate(self.paths):
            name = next((name for name in reversed(found.segments) if not _GLOB.search(name)), "")
            self._paths_by_name.setdefault((found.tool, name), []).append(position)
        self.commands: PatternIndex[Rule] = PatternIndex()
        self.exact: dict[str, Rule] = {}
        # The commands of the exact rules, and of those that end in `:*`.
        self.spelled_out: set[str] = set()
        for rule in rules:
            if pattern := bash_pattern(rule):
                self.commands.add(pattern, rule)
                if len(pattern.pieces) == 1:
                    self.exact.setdefault(pattern.head, rule)
                if len(pattern.pieces) == 1 or rule.pattern.endswith(":*)"):
                    self.spelled_out.add(pattern.head.strip())

    def for_tool(self, tool: str) -> Rule | None:
        """The deny or ask rule that names a whole tool, its MCP server, or a glob over it."""
        server = "__".join(tool.split("__")[:2])
        named = self.by_call.get((tool, None)) or self.by_call.get((server, None))
        return named or next(iter(self._tool_globs.covering(Pattern.glob(tool))), None)

    def for_path(self, tool: str, path: str) -> Rule | None:
        return next(self._for_path(tool, path), None)

    def _for_path(self, tool: str, path: str) -> Iterator[Rule]:
        near = sorted(index for name in {"", *path.split("/")} for index in self._paths_by_name.get((tool, name), ()))
        matching = [found for index in near if (found := self.paths[index]).matches(path)]
        for index, found in enumerate(matching):
            reopenable = found.relative and found.segments[-1:] != ("**",)
            reopened = reopenable and any(later.negated and later.file == found.file for later in matching[index:])
            if not found.negated and not reopened:
                yield found.rule
