import json
from datetime import UTC, date, datetime

from django.utils.translation import gettext_lazy
from rest_framework import renderers
from rest_framework.exceptions import ErrorDetail

from audits.api.renderers import JSONRenderer
from audits.models import Tier


def test_a_reply_is_the_json_that_drf_would_give():
    data = {
        "text": ['"Zürich" </script> \u2028 \x00', gettext_lazy("Not found."), ErrorDetail("No.", "code"), Tier.HIGH],
        "moments": [datetime(2030, 1, 31, 9, 0, 0, micro, tzinfo=UTC) for micro in (0, 120_000)] + [date(2030, 1, 31)],
        "others": (None, True, 0.25, 2**70, {1: {}}, {"a": 1}.keys()),
    }
    assert json.loads(JSONRenderer().render(data)) == json.loads(renderers.JSONRenderer().render(data))
    assert JSONRenderer().render(None) == b""
    assert JSONRenderer().render({"a": 1}, "application/json; indent=2") == b'{\n  "a": 1\n}'
