"""The YAML block at the head of a Markdown file."""

import re

from audits.importers.document import ConfigFile, Node
from audits.importers.limits import LimitError
from audits.importers.syntax import front_matter, yaml_tree
from audits.importers.types import InputError
from audits.regexes import lazy_regex

_PLAIN_VALUE = lazy_regex(r"^([\w-]+: ++)([^\s\"'|>].*)$", re.MULTILINE)


def parse(file: ConfigFile) -> Node:
    block = front_matter(file.source.text)
    if not block:
        return Node(file, (), 1, {})
    text = "\n" * file.source.text.count("\n", 0, block.start(1)) + block[1]
    try:
        return yaml_tree.parse_text(file, text)
    except LimitError:
        raise
    except InputError:
        # Descriptions often hold an unquoted colon, and agents read them all the same.
        quoted = _PLAIN_VALUE.sub(lambda line: line[1] + "'" + line[2].replace("'", "''") + "'", text)
        return yaml_tree.parse_text(file, quoted)
