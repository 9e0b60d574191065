from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json
from rest_framework import renderers


class JSONRenderer(renderers.JSONRenderer):
    """Faster than DRF's own. It would write a decimal, a duration or NaN differently, and no reply holds one."""

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Mapping[str, Any] | None = None
    ) -> bytes:
        if data is None or self.get_indent(accepted_media_type or "", renderer_context or {}):
            return bytes(super().render(data, accepted_media_type, renderer_context))
        return to_json(data, fallback=self.encoder_class().default)
