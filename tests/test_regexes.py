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


def patterns_in(package):
    """Those that its modules name, alone or in tuples."""

    def among(values):
        for value in values:
            if type(value) is tuple:
                yield from among(value)
            elif type(value) in (LazyRegex, re.Pattern):
                yield value

    modules = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    return [found for module in modules for found in among(vars(import_module(module.name)).values())]


@pytest.mark.parametrize("name", ["audits.boundary", "audits.importers", "audits.policy"])
def test_every_lazy_pattern_compiles(name):
    found = [one for one in patterns_in(name) if isinstance(one, LazyRegex)]
    assert found
    assert [one.pattern for one in found] == [one.source[0] for one in found]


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


def test_a_group_under_a_possessive_repeat_is_atomic():
    """Before Python 3.11.5, as in Debian 12, `(?:ab?c)*+` keeps part of a failed round. `(?>ab?c)*+` does not."""
    patterns = patterns_in("audits")
    assert {type(one) for one in patterns} == {LazyRegex, re.Pattern}
    assert repeats_a_plain_group_possessively("x|(y(?:ab?c)*+)")
    assert [one.pattern for one in patterns if repeats_a_plain_group_possessively(one.pattern, one.flags)] == []
