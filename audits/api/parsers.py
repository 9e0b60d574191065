import io
import re
from collections.abc import Mapping
from itertools import islice
from typing import IO, Any

from rest_framework import parsers
from rest_framework.exceptions import ParseError

# Each becomes an object, some thirty times the size of its text.
MOST_VALUES = 1_000_000
_VALUE = re.compile(rb'"(?>[^"\\]++|\\.)*+"?|[\[{]|[^\s\[\]{},:"]++')


class JSONParser(parsers.JSONParser):
    """Every body is an object, and no depth of nesting is a server error."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        data = stream.read()
        if len(data) > MOST_VALUES and any(islice(_VALUE.finditer(data), MOST_VALUES, None)):
            raise ParseError(f"The body has more keys and values than the limit of {MOST_VALUES:,}.")
        try:
            body = super().parse(io.BytesIO(data), media_type, parser_context)
        except RecursionError:
            raise ParseError("The body is nested too deeply.") from None
        if not isinstance(body, dict):
            raise ParseError("The body must be a JSON object.")
        return body
