import gc
import pkgutil
import re
from importlib import import_module

import pytest

from audits.regexes import LazyRegex, lazy_regex


def test_a_pattern_is_compiled_at_first_use_with_its_flags():
    broken = lazy_regex("(")
    assert lazy_regex("a+", re.IGNORECASE).findall("aA b A") == ["aA", "A"]
    with pytest.raises(re.error):
        broken.search("")


@pytest.fixture(scope="module")
def patterns():
    """Every lazy one, wherever it is kept, and the compiled ones that a module names."""
    names = [one.name for one in pkgutil.walk_packages(import_module("audits").__path__, "audits.")]
    named = [value for name in names for value in vars(import_module(name)).values() if type(value) is re.Pattern]
    lazy = [value for value in gc.get_objects() if type(value) is LazyRegex and value.source[0] != "("]
    assert named
    assert lazy
    return named + lazy


def test_every_lazy_pattern_compiles(patterns):
    lazy = [one for one in patterns if isinstance(one, LazyRegex)]
    assert [one.pattern for one in lazy] == [one.source[0] for one in lazy]


def repeats_a_plain_group_possessively(pattern, flags=0):
    def within(node):
        if not isinstance(node, tuple | list | re._parser.SubPattern):
            return False
        if len(node) == 2 and node[0] is re._parser.POSSESSIVE_REPEAT:
            body = [str(operation) for operation, _ in node[1][2]]
            if body not in (["ATOMIC_GROUP"], ["IN"], ["ANY"], ["LITERAL"], ["NOT_LITERAL"]):
                return True
        return any(map(within, node))

    return within(re._parser.parse(pattern, flags))


def test_a_group_under_a_possessive_repeat_is_atomic(patterns):
    """Before Python 3.11.5, as in Debian 12, `(?:ab?c)*+` keeps part of a failed round. `(?>ab?c)*+` does not."""
    assert repeats_a_plain_group_possessively("x|(y(?:ab?c)*+)")
    assert [one.pattern for one in patterns if repeats_a_plain_group_possessively(one.pattern, one.flags)] == []
