"""Which part of a settings file a probe copies."""

from typing import NamedTuple


class ProbedKeys(NamedTuple):
    # Dotted, with `*` as in a glob. With none, the file is copied as text.
    keys: tuple[str, ...] = ()
    # Whether any other switch or number is copied too.
    switches: bool = False
