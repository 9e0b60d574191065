"""The one exception to the content security policy."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from csp.constants import SELF, UNSAFE_INLINE
from csp.decorators import csp_update

_View = TypeVar("_View", bound=Callable[..., Any])


def allows_inline_styles(view: _View) -> _View:
    """The API reference writes style elements as it draws. Scripts stay limited to our own files."""
    return cast(_View, csp_update({"style-src": [SELF, UNSAFE_INLINE]})(view))
