"""Whether Claude Code can follow a line's structure, as observed at 2.1.358.

It gives up on the whole line at the first piece of syntax that it does not follow. Rules on the command's text
still apply then, but no path is checked, and only an exact rule or one for all of `Bash` approves the line.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from audits.core.policy.programs import names
from audits.core.policy.shell import COMMANDS, descendants, syntax_tree

SPECIAL_VARIABLES = names("PATH IFS CDPATH ENV BASH_ENV")
_FOLLOWED = names(
    "program list pipeline command command_name word number string string_content raw_string comment negated_command"
    " if_statement elif_clause else_clause while_statement for_statement do_group test_command unary_expression"
    " binary_expression test_operator extglob_pattern variable_name special_variable_name unset_command"
    " file_descriptor herestring_redirect heredoc_start heredoc_body heredoc_content heredoc_end"
)
_NOT_FOLLOWED = names(
    "compound_statement function_definition case_statement c_style_for_statement process_substitution"
    " brace_expression ansi_c_string translated_string array variable_assignments"
)
# Set by the shell or the login, so that it takes them for plain text inside a longer string.
_SHELL_VARIABLES = names(
    "OLDPWD USER LOGNAME SHELL PATH HOSTNAME UID EUID PPID RANDOM SECONDS LINENO TMPDIR BASH_VERSION BASHPID SHLVL"
    " HISTFILE IFS ? $ ! # -"
)
# Looked for in the raw text, quotes and here-documents included.
_SUSPECT_TEXT = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]|\\[ \t]|[^\s\\]\\\n|~\[|(?:^|[\s;&|])=[A-Za-z_]|\{\w+\}[<>]")
_QUOTED = re.compile(r"""'[^']*+'|"(?>[^"\\]|\\.)*+"|\\.""")
_OPEN_BRACE = re.compile(r"\{[^}]*+")
PLAIN_VALUE = re.compile(r"[\w./:@%+,-]+")


# The catalog's commands are asked about for every policy.
@lru_cache(maxsize=512)
def follows(command: str) -> bool | None:
    """None for syntax that was not observed."""
    root = syntax_tree(command.encode())
    if root.has_error or _SUSPECT_TEXT.search(command) or _has_quote_in_braces(command):
        return False
    answers = set(_answers(root))
    return False if False in answers else None if None in answers else True


def _has_quote_in_braces(command: str) -> bool:
    masked = _QUOTED.sub(lambda found: found[0].replace("{", " "), command)
    return any("'" in inside or '"' in inside for inside in _OPEN_BRACE.findall(masked))


def _answers(root: Node) -> Iterator[bool | None]:
    # The variables set so far. True: to one plain word, for certain. False: by a `for` loop.
    variables: dict[str, bool | None] = {}
    for node in (found for found in descendants(root) if found.is_named or found.type == "$"):
        kind, parent = node.type, node.parent or root
        if kind in ("simple_expansion", "expansion"):
            yield _follows_variable(node, parent, variables)
        elif kind == "variable_assignment":
            name, _, value = _text(node).partition("=")
            if parent.type != "command":
                is_certain = parent.type in ("program", "declaration_command") or node.start_byte == 0
                is_certain &= parent.type != "pipeline"
                variables[name] = True if is_certain and PLAIN_VALUE.fullmatch(value) else None
                yield name not in SPECIAL_VARIABLES or parent.type == "declaration_command"
        elif kind == "for_statement":
            variables[_text(node.named_children[0])] = False
            yield node.children[0].type == "for"
        elif kind == "command" and _text(node).startswith("read "):
            variables |= dict.fromkeys(_text(node).split())
        else:
            yield _follows_node(node, parent)


def _follows_node(node: Node, parent: Node) -> bool | None:
    kind = node.type
    if kind == "redirected_statement":
        return _follows_redirects(node)
    if kind == "file_redirect":
        # Whatever follows the target, even a comment, counts as a second target.
        followed_by_comment = parent.next_sibling and parent.next_sibling.type == "comment" and _same_line(parent)
        return len(node.children_by_field_name("destination")) == 1 and not followed_by_comment
    if kind == "heredoc_redirect":
        start = next(child for child in node.children if child.type == "heredoc_start")
        alone = all(child.type.startswith(("heredoc_", "<<", "file_descriptor")) for child in node.children)
        return alone and _text(start).startswith(("'", '"', "\\"))
    if kind == "subshell":
        return parent.type != "command" and _has_no_separator(node)
    if kind == "command_substitution":
        is_text = _in_longer_string(parent) or parent.type in ("variable_assignment", "for_statement")
        return (is_text or _is_heredoc_text(node, parent)) and _has_no_separator(node) and not _in_target(node)
    if kind == "arithmetic_expansion":
        return node.children[0].type == "$((" and not any(char.isalpha() for char in _text(node))
    if kind == "declaration_command":
        return None if any(child.type == "word" for child in node.children) else True
    if kind == "concatenation":
        return not (any(child.text == b"{" for child in node.children) and "," in _text(node))
    if kind == "$":
        return parent.type in ("simple_expansion", "string")
    return False if kind in _NOT_FOLLOWED else kind in _FOLLOWED or None


def _follows_redirects(statement: Node) -> bool:
    """A redirect is followed on a simple command or a pipeline, and not on a subshell, loop or condition."""
    body = statement.child_by_field_name("body")
    if body is None:
        return True
    if body.type in ("list", "pipeline"):
        kinds = {child.type for child in statement.children}
        return not {"file_redirect", "heredoc_redirect"} <= kinds and (
            body.type == "pipeline"
            or body.named_children[-1].type in (*COMMANDS, "negated_command", "pipeline", "test_command")
        )
    return (body.named_children[-1] if body.type == "negated_command" else body).type in COMMANDS


def _follows_variable(node: Node, parent: Node, variables: dict[str, bool | None]) -> bool | None:
    name = _text(node).strip().removeprefix("$") if node.type == "simple_expansion" else _text(node).strip()
    if name in ("PWD", "${PWD}"):
        return True
    if parent.type != "string" and _in_target(node):
        return False
    if name in variables:
        return True if variables[name] is None and _in_longer_string(parent) else variables[name]
    return name == "HOME" or (name in _SHELL_VARIABLES and _in_longer_string(parent))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _same_line(node: Node) -> bool:
    return node.next_sibling is not None and node.next_sibling.start_point.row == node.end_point.row


def _has_no_separator(group: Node) -> bool:
    return not any(child.type in (";", "&") for child in group.children)


def _in_longer_string(parent: Node) -> bool:
    return parent.type == "string" and any(child.type == "string_content" for child in parent.children)


def _is_heredoc_text(substitution: Node, parent: Node) -> bool:
    return parent.type == "string" and _text(substitution).startswith("$(cat <<")


def _in_target(node: Node) -> bool:
    parent = node.parent
    while parent and parent.type in ("string", "concatenation"):
        parent = parent.parent
    return parent is not None and parent.type == "file_redirect"
