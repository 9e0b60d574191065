"""Regular expressions that are compiled at first use. A scan's time is mostly start-up, and it uses few of them."""

import re
from typing import Any, AnyStr, cast


class LazyRegex:
    def __init__(self, pattern: Any, flags: int) -> None:
        self.source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        # Kept on the instance, so that later uses do not come here.
        found = vars(self)[name] = getattr(re.compile(*self.source), name)
        return found


def lazy_regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Use it through its methods: the functions of `re` do not take it."""
    return cast(re.Pattern[AnyStr], LazyRegex(pattern, flags))
