"""The same model is written on `Frozen` and on pydantic's BaseModel, and the two must agree."""

import copy
import json
import pickle
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

import pydantic
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from audits import frozen
from audits.frozen import Frozen, ValidationError


class Strict(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")


def stripped(value):
    return value.strip() if isinstance(value, str) else value


def declare(base, field, before, after, aware):
    class Part(base):
        """One part."""

        SHARED: ClassVar[int] = 1

        name: str = field(min_length=1, max_length=3, title="Its name", description="Short")
        size: int = 0

    class LaterPart(Part):
        size: float = 0.5
        kind: Literal["a", "b"] | None = None

    class Whole(base):
        parts: list[LaterPart] = []
        by_number: dict[int, Part] = {}
        words: tuple[Annotated[str, before(stripped), after(str.upper)], ...] = ()
        flag: bool | None = None
        at: aware | None = None
        local: datetime | None = None
        anything: Any = None

    return Whole


Ours = declare(Frozen, frozen.Field, frozen.before, frozen.after, frozen.AwareDatetime)
Theirs = declare(Strict, pydantic.Field, pydantic.BeforeValidator, pydantic.AfterValidator, pydantic.AwareDatetime)

SCALARS = st.sampled_from([None, True, 0, 1.5, "", "a", " b ", "yes", "long", "2030-01-31T09:00Z", "2030-01-31T09:00"])
PARTS = st.dictionaries(st.sampled_from(["name", "size", "kind", "SHARED"]), SCALARS) | SCALARS
VALUES = SCALARS | st.lists(PARTS, max_size=2) | st.dictionaries(st.sampled_from(["1", "x"]), PARTS)
DATA = st.dictionaries(st.sampled_from([*Theirs.model_fields, "other"]), VALUES, max_size=3) | SCALARS


def outcome(make):
    try:
        made = make()
    except ValidationError as error:
        return [(one["loc"], one["type"], one["msg"]) for one in error.errors()]
    return (
        repr(made),
        made.model_dump(exclude={"flag"}, exclude_none=True),
        made.model_dump(mode="json", include={"at", "words"}),
        made.model_dump_json(),
        made.model_dump_json(exclude_defaults=True, exclude={"at"}, indent=1),
    )


@settings(max_examples=300, derandomize=True, deadline=None)
@given(DATA)
@example({"parts": [{"name": "a", "kind": "b"}], "by_number": {"1": {"name": "b"}}, "words": [" b "]})
def test_accepts_refuses_and_writes_as_pydantic_does(data):
    text = json.dumps(data)
    assert outcome(lambda: Ours.model_validate(data)) == outcome(lambda: Theirs.model_validate(data))
    assert outcome(lambda: Ours.model_validate_json(text)) == outcome(lambda: Theirs.model_validate_json(text))
    if isinstance(data, dict):
        assert outcome(lambda: Ours(**data)) == outcome(lambda: Theirs(**data))


@pytest.mark.parametrize("mode", ["validation", "serialization"])
def test_json_schema_is_pydantic_s(mode):
    assert Ours.model_json_schema(mode=mode) == Theirs.model_json_schema(mode=mode)


class Span(Frozen):
    start: int
    end: int = 9

    def check_whole(self):
        if self.start > self.end:
            raise ValueError("it ends before it starts")


class Spans(Frozen):
    spans: list[Span] = []


def test_cannot_be_changed():
    span = Span(start=1)
    with pytest.raises(AttributeError, match="frozen"):
        span.start = 2
    with pytest.raises(AttributeError, match="frozen"):
        del span.start
    assert (span.model_copy(update={"start": 2}), span) == (Span(start=2), Span(start=1))


def test_default_list_is_not_shared():
    Spans().spans.append(Span(start=1))
    assert Spans().spans == []


def test_equal_values_of_one_class_are_one_key():
    class Other(Span):
        pass

    assert len({Span(start=1), Span(end=9, start=1), Span(start=2), Other(start=1)}) == 3


def test_survives_pickling_and_copying():
    spans = Spans(spans=[Span(start=1)])
    assert pickle.loads(pickle.dumps(spans)) == copy.deepcopy(spans) == spans
    assert copy.deepcopy(spans).spans is not spans.spans


def test_whole_is_checked_wherever_it_is_made():
    for make in (lambda: Span(start=10), lambda: Spans.model_validate_json('{"spans": [{"start": 10}]}')):
        with pytest.raises(ValidationError, match="ends before it starts"):
            make()


def test_type_that_it_cannot_check_is_refused():
    class Loose(Frozen):
        either: int | str

    with pytest.raises(TypeError, match=r"cannot hold int \| str"):
        Loose(either=1)
