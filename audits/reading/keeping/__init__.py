"""Cuts a file down to what the analysis needs. Nothing else is read, shown, sent or stored.

Names, syntax and line numbers stay, and the kept text reads the same when it is read again.
"""

import json
from dataclasses import replace

from audits.core.parsing.decoding import normalise
from audits.core.parsing.document import ConfigFile, replace_spans
from audits.core.parsing.limits import LimitError
from audits.core.parsing.types import InputError, SourceFile
from audits.core.redaction import MARKER, has_marker, redact
from audits.reading.keeping import answers
from audits.reading.keeping.edits import TextEdit, edits_of, starlark_comments, starlark_edits
from audits.reading.keeping.values import MARKERS
from audits.reading.registry import format_by_path, identify


def kept_text(source: SourceFile) -> str:
    """The text to send and store. A file that cannot be parsed loses only recognised secrets, so never send that."""
    return _cut_down(source)[0]


def removed_values(source: SourceFile) -> dict[str, str]:
    """Each value that `kept_text` changes and each piece that it drops from one, with what takes its place."""
    removed: dict[str, str] = {}
    for _, old, new in _cut_down(source)[1]:
        removed |= dropped_pieces(old, new) | {old: new}
    return removed


def _cut_down(source: SourceFile) -> tuple[str, list[TextEdit]]:
    text, known = normalise(source.text), format_by_path(source.path)
    text = known.keep(text) if known else text
    if source.as_written:
        return text, []
    # Secrets that names and shapes give away are marked first, so that they raise a finding.
    file = ConfigFile(replace(source, text=redact(text)))
    try:
        found = identify(file)
    except InputError:
        return file.source.text, []
    text = file.source.text
    if found.is_starlark:
        edits, comments = list(starlark_edits(text)), starlark_comments(text)
        written = {edit.span: edit.new for edit in edits}
    else:
        edits, comments = _edits_of_file(file), file.comment_spans
        # JSON's strings are also TOML's and YAML's.
        written = {edit.span: json.dumps(edit.new, ensure_ascii=not edit.new.isprintable()) for edit in edits}
    written |= {span: _empty_comment(text[slice(*span)]) for span in comments}
    return replace_spans(text, written.items()), edits


def _edits_of_file(file: ConfigFile) -> list[TextEdit]:
    roots = [file.root, *(lost for lost, _ in file.duplicates)]
    try:
        if file.format == "manifest":
            return list(answers.manifest_edits(file.root))
        return [edit for root in roots for edit in edits_of(root)]
    except LimitError as error:
        raise LimitError(error.cause, file=file.path) from None


def _empty_comment(comment: str) -> str:
    """That there was a comment matters: some agents drop a file that has one."""
    marker = f" {MARKER}" if has_marker(comment) else ""
    return f"/*{marker} */" if comment.startswith("/*") else ("#" if comment[0] == "#" else "//") + marker


def dropped_pieces(old: str, new: str) -> dict[str, str]:
    """The pieces of `old` for which `new` has a marker."""
    first, *rest = MARKERS.split(new)
    pieces, done = {}, len(first)
    for index in range(0, len(rest), 2):
        marker, after = rest[index : index + 2]
        end = len(old) - len(after) if index + 2 == len(rest) else old.find(after, done + 1)
        if end > done and old[done:end] != marker:
            pieces[old[done:end]] = marker
        done = end + len(after)
    return pieces
