"""Cuts a command line into its simple commands, on tree-sitter-bash. Nothing is ever run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

Feature = Literal[
    "error",
    "subshell",
    "block",
    "pipe",
    "for-loop",
    "control-flow",
    "background",
    "substitution",
    "quoted-substitution",
    "variable",
    "unknown-variable",
    "assignment",
    "braces",
    "redirect",
    "heredoc",
    "expanding-heredoc",
    "unusual-quoting",
]

_BASH = Language(tree_sitter_bash.language())
_FEATURES: dict[str, Feature] = {
    "subshell": "subshell",
    "compound_statement": "block",
    "function_definition": "block",
    "pipeline": "pipe",
    "for_statement": "for-loop",
    "c_style_for_statement": "for-loop",
    "while_statement": "control-flow",
    "if_statement": "control-flow",
    "case_statement": "control-flow",
    "negated_command": "control-flow",
    "test_command": "control-flow",
    "process_substitution": "substitution",
    "arithmetic_expansion": "variable",
    "variable_assignment": "assignment",
    "brace_expression": "braces",
    "file_redirect": "redirect",
    "herestring_redirect": "redirect",
    "heredoc_redirect": "heredoc",
    "ansi_c_string": "unusual-quoting",
}
COMMANDS = ("command", "declaration_command", "unset_command")
_EXPANSIONS = ("simple_expansion", "expansion")
_SEPARATORS = ("&&", "||", ";", "|", "|&", "&")
_LONGEST_VARIABLE = 200
_MOST_REPAIRS = 5
# The grammar ends a word at a backslash-newline, where the shell joins the two halves.
_SPLIT_WORD = re.compile(r"(?<=\w)\\\n(?=\w)")
# Looking for `{1..9}`, the grammar hands a whole code point to C's isdigit, which can end the process:
# https://github.com/tree-sitter/tree-sitter-bash/issues/337
_NON_ASCII_IN_RANGE = re.compile(rb"(\{[0-9]*(?:\.\.[0-9]*)?)([\x80-\xff]+)")
# Like the bytes that it stands for, it can be part of a word and not of a variable's name.
_STAND_IN = b"\x7f"


class Word(NamedTuple):
    text: str
    # Without its quotes. A part that is known only at run time stays as written.
    value: str
    dynamic: bool = False
    glob: bool = False


class Redirect(NamedTuple):
    target: Word
    writes: bool


class SimpleCommand(NamedTuple):
    """One simple command. It has no words where a redirect stands alone or follows a block."""

    words: tuple[Word, ...]
    assignments: tuple[str, ...] = ()
    redirects: tuple[Redirect, ...] = ()
    # As written, without the redirects that follow it and with them.
    text: str = ""
    full_text: str = ""
    # With only the redirects that the grammar hangs on this command: none for the `b` of `a && b > f`.
    statement: str = ""

    @property
    def argv(self) -> tuple[str, ...]:
        return tuple(word.value for word in self.words)


class Script(NamedTuple):
    text: str
    parts: tuple[SimpleCommand, ...]
    features: frozenset[Feature]
    # The commands as written and the operators between them, without redirects or the first command's assignments.
    line: str
    # The variables that it sets for the commands that follow.
    assigned: frozenset[str]
    # Each `[ ... ]` and `[[ ... ]]`, as written.
    tests: tuple[str, ...] = ()


@lru_cache(maxsize=512)
def parse(command: str, *, joins_lines: bool = False) -> Script:
    source = _SPLIT_WORD.sub("", command).encode()
    root = syntax_tree(source, joins_lines=joins_lines)
    walk = _Walk(source, features={"error"} if root.has_error else set())
    for node in descendants(root):
        walk.visit(node)
    return Script(
        _stripped(command),
        tuple(walk.parts),
        frozenset(walk.features),
        " ".join(walk.tokens),
        frozenset(walk.assigned),
        tuple(walk.tests),
    )


def _stripped(command: str) -> str:
    """A backslash that continues the last line onto nothing counts as white space."""
    text = command.rstrip("\\ \t\n")
    return (command if command[len(text) :].replace("\\\n", "").strip() else text).strip()


def syntax_tree(source: bytes, *, joins_lines: bool = False) -> Node:
    """Take each node's text from `source`: the grammar is given a copy with some bytes changed.

    After a pipeline of three commands, the grammar may take the next line for more arguments. `joins_lines` keeps that.
    """
    copy = bytearray(_safe_for_grammar(source))
    root = Parser(_BASH).parse(bytes(copy)).root_node
    for _ in range(_MOST_REPAIRS if b"\n" in source and not joins_lines else 0):
        commands = (node for node in descendants(root) if node.type == "command")
        if not (ends := [end for node in commands if (end := _missed_end(node, source))]):
            break
        for end in ends:
            copy[end] = ord(";")
        root = Parser(_BASH).parse(bytes(copy)).root_node
    return root


def _missed_end(command: Node, source: bytes) -> int | None:
    """Where white space begins that should have ended the command."""
    for before, after in pairwise(command.children):
        gap = source[before.end_byte : after.start_byte]
        if gap and (after.type == "comment" or b"\n" in gap.replace(b"\\\n", b"")):
            return before.end_byte
    return None


def descendants(root: Node) -> Iterator[Node]:
    """The node and all beneath it, in the order written."""
    # A stack, since nesting is as deep as the user likes.
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(reversed(node.children))


def _safe_for_grammar(source: bytes) -> bytes:
    """A copy of the same length, so that each node's text can be taken from the original."""
    return _NON_ASCII_IN_RANGE.sub(lambda found: found[1] + _STAND_IN * len(found[2]), source)


@dataclass(eq=False, repr=False)
class _Walk:
    source: bytes
    features: set[Feature]
    parts: list[SimpleCommand] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=lambda: {"HOME": "~", "PWD": "."})
    # The grammar hangs a redirect on a whole list; the shell gives it to the last command.
    redirected: dict[int, list[Node]] = field(default_factory=dict)
    assigned: set[str] = field(default_factory=set)
    prefixes: set[int] = field(default_factory=set)
    quoted: set[int] = field(default_factory=set)

    def visit(self, node: Node) -> None:
        kind = node.type
        if feature := self._feature(node):
            self.features.add(feature)
        if kind in COMMANDS:
            self._command(node)
        elif kind == "redirected_statement":
            self._redirected(node)
        elif kind == "variable_assignment" and node.id not in self.prefixes:
            self._remember(node)
        elif kind == "string" and self._has_literal_text(node):
            self.quoted.update(child.id for child in node.children)
        elif kind == "test_command":
            self.tests.append(self._text(node))
        elif kind in _SEPARATORS:
            self.tokens.append(kind)

    def _text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")

    def _has_literal_text(self, string: Node) -> bool:
        """Whether a quoted string is more than a substitution. A quoted here-document is literal text too."""
        quotes_heredoc = self._text(string).startswith("\"$(cat <<'")
        return quotes_heredoc or any(child.type == "string_content" for child in string.children)

    def _feature(self, node: Node) -> Feature | None:
        kind = node.type
        if kind == "command_substitution":
            return "quoted-substitution" if node.id in self.quoted else "substitution"
        if kind in _EXPANSIONS:
            return "unknown-variable" if self._variable(node) is None else "variable"
        if kind == "heredoc_start" and self._text(node)[:1] not in "'\"\\":
            return "expanding-heredoc"
        if kind == "word" and "\\ " in self._text(node):
            return "unusual-quoting"
        if kind == "concatenation" and any(child.text == b"{" for child in node.children) and "," in self._text(node):
            return "braces"
        return "background" if kind == "&" else _FEATURES.get(kind)

    def _variable(self, node: Node) -> str | None:
        return self.variables.get(self._text(node).removeprefix("$").removeprefix("{").removesuffix("}"))

    def _remember(self, node: Node) -> None:
        name = self._text(node).partition("=")[0]
        self.assigned.add(name)
        value = node.child_by_field_name("value")
        word = self._word(value) if value else Word("", "")
        if word.dynamic or name.endswith("+") or len(word.value) > _LONGEST_VARIABLE:
            self.variables.pop(name.rstrip("+"), None)
        else:
            self.variables[name] = word.value

    def _redirected(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        redirects = [child for child in node.children if child.type.endswith("_redirect")]
        while body and body.type in ("list", "pipeline", "negated_command") and body.named_children:
            body = body.named_children[-1]
        if body and body.type in COMMANDS:
            self.redirected[body.id] = redirects
        else:
            self.parts.append(SimpleCommand((), redirects=self._redirects(redirects)[0], full_text=self._text(node)))

    def _command(self, node: Node) -> None:
        words, assignments, own_redirects = [], [], []
        for child in node.children:
            if child.type.endswith("_redirect"):
                own_redirects.append(child)
            elif child.type == "variable_assignment" and node.type == "command":
                assignments.append(self._text(child))
                self.prefixes.add(child.id)
            else:
                words.append(self._word(child))
        following = self.redirected.get(node.id, [])
        redirects, late_words = self._redirects(own_redirects + following)
        text = self._text(node)
        full_text = " ".join([text, *map(self._text, following)])
        statement = self._text(node.parent) if node.parent and node.parent.type == "redirected_statement" else text
        part = SimpleCommand((*words, *late_words), tuple(assignments), redirects, text, full_text, statement)
        self.parts.append(part)
        self.tokens.append(text if self.tokens else text.removeprefix(" ".join(assignments)).lstrip())

    def _redirects(self, nodes: list[Node]) -> tuple[tuple[Redirect, ...], list[Word]]:
        """The redirects that name a file, and the arguments written after their targets."""
        redirects, late_words = [], []
        nested = [child for node in nodes if node.type == "heredoc_redirect" for child in node.children]
        for node in nodes + nested:
            targets = [self._word(child) for child in node.children_by_field_name("destination")]
            if node.type != "file_redirect" or not targets:
                continue
            operator = next((child.type for child in node.children if not child.is_named), "")
            target = targets[0].value
            if target != "/dev/null" and not (operator.endswith("&") and target.isdigit()):
                redirects.append(Redirect(targets[0], writes=">" in operator))
            late_words += targets[1:]
        return tuple(redirects), late_words

    def _word(self, node: Node) -> Word:
        text, kind = self._text(node), node.type
        if kind in ("command_name", "concatenation"):
            pieces = [self._word(child) for child in node.children]
            value = "".join(piece.value for piece in pieces)
            return Word(text, value, any(piece.dynamic for piece in pieces), any(piece.glob for piece in pieces))
        if kind == "raw_string":
            return Word(text, text[1:-1])
        if kind == "string":
            return self._string(node)
        if kind in _EXPANSIONS and (known := self._variable(node)) is not None:
            return Word(text, known)
        if kind in ("word", "number", "variable_name", "variable_assignment") or not node.is_named:
            unescaped = bare = text
            if "\\" in text:
                unescaped, bare = re.sub(r"\\(.)", r"\1", text), re.sub(r"\\.", "", text)
            return Word(text, unescaped, glob="*" in bare or "?" in bare or "[" in bare)
        return Word(text, text, dynamic=True)

    def _string(self, node: Node) -> Word:
        text = self._text(node)
        value, dynamic = re.sub(r'\\([$`"\\])', r"\1", text[1:-1]), False
        for child in node.named_children:
            if child.type in _EXPANSIONS and (known := self._variable(child)) is not None:
                value = value.replace(self._text(child).strip(), known, 1)
            elif child.type != "string_content":
                dynamic = True
        return Word(text, value, dynamic)
