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


@pytest.mark.parametrize("name", ["audits.boundary", "audits.importers", "audits.policy"])
def test_every_lazy_pattern_compiles(name):
    modules = [import_module(one.name) for one in pkgutil.walk_packages(import_module(name).__path__, f"{name}.")]
    found = [value for module in modules for value in vars(module).values() if isinstance(value, LazyRegex)]
    assert found
    assert [one.pattern for one in found] == [one.source[0] for one in found]
