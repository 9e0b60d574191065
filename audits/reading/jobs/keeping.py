"""Cuts a job's files down to what reading the job has used. Keys and line numbers stay, and any other value goes.

A value may reach a flag through inputs, variables and expressions, so what is recorded is the words that were read.
Each value on the way then keeps only those words.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache

import yaml

from audits.core.parsing.document import ConfigFile, Node, Span, replace_spans
from audits.core.parsing.syntax import parse
from audits.core.parsing.types import InputError, SourceFile
from audits.core.redaction import MARKER, NOT_KEPT, has_marker, redact
from audits.reading.jobs.expressions import EXPRESSION, STRING

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# An escape or a variable's name, which stays, or else a word.
_WORD = re.compile(r"(\\(?:u[\da-fA-F]{4}|.)|\$\{?[A-Z_][A-Z\d_]*+(?![a-z]))|[^\s\"'`(){}\[\],:=;|&<>\\$/?@#]++")
_DROPPED_IN_A_ROW = re.compile(rf"{NOT_KEPT}(?>[ :/?@#]++{NOT_KEPT})++")
_PLACE_IN_A_FORMAT = re.compile(r"(\{\d++\})")
# A GitLab file may start with a document that declares its inputs.
_HEADER = re.compile(r"\A(?>#.*+\n|---\n|\n)*+spec:.*+\n(?>(?!---).*+\n)*+---")
# The words of JSON, TOML and the shell that hold the others in place.
_SYNTAX = ("true", "false", "null", "export", "-", "--", MARKER, NOT_KEPT)
_MOST_WORK = 2_000_000
# A value, by its file's path and its place in that.
_Where = tuple[str, Span | None]


@lru_cache(maxsize=64)
def _parsed(path: str, text: str) -> ConfigFile:
    file = ConfigFile(SourceFile(path, _HEADER.sub(lambda header: "\n" * header[0].count("\n"), text)))
    parse(file, "yaml")
    return file


@dataclass(eq=False)
class Kept:
    """The files of a repository, and what has been used of them."""

    # Gives a file's text, or None where there is no such file.
    text_of: Callable[[str], str | None]
    files: dict[str, ConfigFile] = field(default_factory=dict)
    # The kept text of each settings file that a step names, and of each template.
    named: dict[str, str] = field(default_factory=dict)
    # The script files that the steps run and that name an agent. Their commands are kept in the step.
    script_files: set[str] = field(default_factory=set)
    _words: set[str] = field(default_factory=lambda: set(_SYNTAX))
    _texts: dict[_Where, str] = field(default_factory=dict)
    _references: dict[_Where, str] = field(default_factory=dict)
    _conditions: set[_Where] = field(default_factory=set)
    _endings: dict[_Where, set[str]] = field(default_factory=dict)
    _scripts: set[_Where] = field(default_factory=set)
    _work: int = 0

    def parsed(self, path: str) -> Node | None:
        text = self.text_of(path)
        return None if text is None else _parsed(path, text).root

    def open(self, path: str) -> Node | None:
        """As `parsed`, and the file becomes one of the job's."""
        if root := self.parsed(path):
            self.files[path] = root.file
        return root

    def spend(self, node: Node, amount: int = 1) -> None:
        """Counts work against a limit, since calls and expressions can multiply."""
        self._work += amount
        if self._work > _MOST_WORK:
            raise InputError("its calls and expressions expand too far", file=node.file.path, line=node.line)

    def add(self, text: str) -> None:
        """Marks these words as read."""
        self._words.update(found[0] for found in _WORD.finditer(text))

    def use(self, node: Node, text: str | None = None) -> str:
        """The node's text, or a part of it, of which the words that are read stay."""
        if text is not None:
            self._scripts.add((node.file.path, node.span))
        text = redact(node.as_text if text is None else text)
        self._texts[node.file.path, node.span] = text
        self.spend(node, len(text) // 10 + 1)
        return text

    def condition(self, node: Node) -> str:
        """As `use`, for an expression that needs no braces."""
        self._conditions.add((node.file.path, node.span))
        return self.use(node)

    def whole(self, node: Node) -> str:
        """The node's text, all of which stays."""
        self.add(text := self.use(node))
        return text

    def refer(self, node: Node, references: list[str]) -> None:
        """Of a value that is not used otherwise, only these references stay, and that it held a secret."""
        is_literal = node.path[-2:-1] in (("env",), ("with",), ("variables",)) and "$" not in node.as_text
        is_secret = has_marker(redact(f"{node.key}: {node.as_text}" if is_literal else node.as_text))
        literal = MARKER if is_secret else NOT_KEPT if references and EXPRESSION.sub("", node.as_text).strip() else ""
        parts = [literal, *(f"${{{{ {one} }}}}" for one in dict.fromkeys(references))]
        self._references[node.file.path, node.span] = " ".join(parts).strip()

    def end_with(self, node: Node, line: str) -> None:
        """A last line that stands for what a script does, in words of our own."""
        self._endings.setdefault((node.file.path, node.span), set()).add(line)

    def update(self, other: "Kept") -> None:
        self.files |= other.files
        self.named |= other.named
        self.script_files |= other.script_files
        self._words |= other._words
        self._scripts |= other._scripts
        self._endings |= other._endings
        self._conditions |= other._conditions
        self._texts |= other._texts
        self._references |= other._references

    def sources(self) -> list[SourceFile]:
        """The job's files, cut down."""
        cut = [replace(file.source, text=self._cut(file)) for file in self.files.values()]
        return cut + [SourceFile(path, text) for path, text in self.named.items()]

    def _cut(self, file: ConfigFile) -> str:
        text, edits, is_key = file.source.text, dict.fromkeys(file.comment_spans, "#"), False
        for token in yaml.scan(text, _LOADER):
            if isinstance(token, yaml.ScalarToken):
                span = (token.start_mark.index, token.end_mark.index)
                new = redact(token.value) if is_key else self._value((file.path, span)) or NOT_KEPT
                # A block's first line can hold a comment.
                if (token.value and new != token.value) or token.style in ("|", ">"):
                    new = new if token.value else ""
                    edits[span] = new if new == NOT_KEPT else json.dumps(new, ensure_ascii=not new.isprintable())
            is_key = isinstance(token, yaml.KeyToken)
        return replace_spans(text, edits.items())

    def _value(self, place: tuple[str, Span]) -> str:
        used, references = self._used(place), self._references.get(place, "")
        # Only some commands of a script are used, and the others' references stay too.
        if place in self._scripts and used and references:
            used += f"\n: {references}"
        endings = self._endings.get(place, ()) if place in self._scripts or not used else ()
        return "\n".join(
            filter(None, [used or references, *sorted(endings, key=lambda line: (line.startswith("exit"), line))])
        )

    def _used(self, place: tuple[str, Span]) -> str:
        text = self._texts.get(place, "")
        if "${{" not in text and place in self._conditions:
            return self._expression(text)
        pieces = EXPRESSION.split(text)
        pieces[::2] = map(self._literal, pieces[::2])
        pieces[1::2] = (f"${{{{{self._expression(one)}}}}}" for one in pieces[1::2])
        return "".join(pieces)

    def _expression(self, text: str) -> str:
        def cut(string: re.Match[str]) -> str:
            pieces = _PLACE_IN_A_FORMAT.split(string[0][1:-1])
            pieces[::2] = map(self._literal, pieces[::2])
            return f"'{''.join(pieces)}'"

        return STRING.sub(cut, text)

    def _literal(self, text: str) -> str:
        def cut(word: re.Match[str]) -> str:
            # A word at either end may have been read as part of a longer one.
            is_part = (word.start() == 0 and any(one.endswith(word[0]) for one in self._words)) or (
                word.end() == len(text) and any(one.startswith(word[0]) for one in self._words)
            )
            return (
                word[0] if word[1] or word[0] in self._words or is_part else MARKER if has_marker(word[0]) else NOT_KEPT
            )

        return _DROPPED_IN_A_ROW.sub(NOT_KEPT, _WORD.sub(cut, text))
