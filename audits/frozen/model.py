"""The base of the models, and the core schema that their annotations stand for."""

from collections.abc import Mapping, Set
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, NoReturn, Self, Union, dataclass_transform, get_args, get_origin

from pydantic_core import CoreSchema, SchemaSerializer, SchemaValidator, core_schema

from audits.frozen.fields import REQUIRED, Field, FieldSpec, constrained

_SCALARS = {str: "str", bool: "bool", int: "int", datetime: "datetime", Any: "any"}


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(Field,))
class Frozen:
    # Its `model_` methods behave as those of pydantic's BaseModel. The core fills in the slots.
    __slots__ = ("__dict__", "__pydantic_extra__", "__pydantic_fields_set__", "__pydantic_private__")

    def __init__(self, /, **values: Any) -> None:
        _validator(type(self)).validate_python(values, self_instance=self)

    def check_whole(self) -> None:
        """Override it to raise ValueError where valid fields do not fit together."""

    @classmethod
    def model_fields(cls) -> dict[str, FieldSpec]:
        return _fields(cls)

    @classmethod
    def model_validate(cls, data: object) -> Self:
        model: Self = _validator(cls).validate_python(data)
        return model

    @classmethod
    def model_validate_json(cls, text: str | bytes) -> Self:
        model: Self = _validator(cls).validate_json(text)
        return model

    @classmethod
    def model_json_schema(cls, **options: Any) -> dict[str, Any]:
        from audits.frozen.json_schema import describe

        return describe(_model_schema(cls), **options)

    def model_dump(
        self,
        *,
        mode: Literal["python", "json"] = "python",
        include: Set[str] | None = None,
        exclude: Set[str] | None = None,
        exclude_defaults: bool = False,
        exclude_none: bool = False,
    ) -> dict[str, Any]:
        chosen: dict[str, Any] = {"include": include, "exclude": exclude}
        values: dict[str, Any] = _serializer(type(self)).to_python(
            self, mode=mode, exclude_defaults=exclude_defaults, exclude_none=exclude_none, **chosen
        )
        return values

    def model_dump_json(
        self, *, indent: int | None = None, exclude: set[str] | None = None, exclude_defaults: bool = False
    ) -> str:
        write = _serializer(type(self)).to_json
        return write(self, indent=indent, exclude=exclude, exclude_defaults=exclude_defaults).decode()

    def model_copy(self, *, update: Mapping[str, Any]) -> Self:
        """The new values are not validated."""
        copy: Self = _holding(type(self), {**self.__dict__, **update})
        return copy

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is frozen. Use model_copy to change {name}.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is frozen.")

    def __eq__(self, other: object) -> bool:
        return self.__dict__ == other.__dict__ if type(other) is type(self) else NotImplemented

    # mypy would take a method for the hash of the class, and refuse the class as a key of a cache.
    __hash__: ClassVar[Any] = lambda self: hash(tuple(self.__dict__.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _holding, (type(self), self.__dict__.copy())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.__dict__.items())})"


def _holding(model: type[Frozen], values: dict[str, Any]) -> Any:
    made = object.__new__(model)
    object.__setattr__(made, "__dict__", values)
    return made


@cache
def _fields(model: type[Frozen]) -> dict[str, FieldSpec]:
    fields = {}
    for ancestor in reversed(model.__mro__[:-1]):
        for name, annotation in ancestor.__annotations__.items():
            if getattr(annotation, "__origin__", None) is not ClassVar:
                given = vars(ancestor).get(name, REQUIRED)
                spec = given if isinstance(given, FieldSpec) else FieldSpec(default=given)
                fields[name] = spec._replace(annotation=annotation)
    return fields


@cache
def _validator(model: type[Frozen]) -> SchemaValidator:
    return SchemaValidator(_model_schema(model), core_schema.CoreConfig(title=model.__name__))


@cache
def _serializer(model: type[Frozen]) -> SchemaSerializer:
    return SchemaSerializer(_model_schema(model))


@cache
def _model_schema(model: type[Frozen]) -> CoreSchema:
    fields = {name: core_schema.model_field(_field_schema(spec)) for name, spec in _fields(model).items()}
    schema = core_schema.model_schema(
        model,
        core_schema.model_fields_schema(fields, model_name=model.__name__),
        config=core_schema.CoreConfig(extra_fields_behavior="forbid"),
        ref=f"{model.__module__}.{model.__qualname__}",
    )
    if model.check_whole is Frozen.check_whole:
        return schema
    return core_schema.no_info_after_validator_function(_checked, schema)


def _checked(made: Frozen) -> Frozen:
    made.check_whole()
    return made


def _field_schema(spec: FieldSpec) -> Any:
    schema = constrained(**spec.limits).refine(_schema(spec.annotation))
    return schema if spec.default is REQUIRED else core_schema.with_default_schema(schema, default=spec.default)


def _schema(annotation: Any) -> Any:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        schema = _schema(parts[0])
        for refinement in parts[1:]:
            schema = refinement.refine(schema)
        return schema
    if origin in (Union, UnionType) and len(parts) == 2 and parts[1] is NoneType:
        return core_schema.nullable_schema(_schema(parts[0]))
    if origin is Literal:
        return core_schema.literal_schema(list(parts))
    if origin is list:
        return core_schema.list_schema(_schema(parts[0]))
    if origin is tuple and parts[1:] == (...,):
        return core_schema.tuple_schema([_schema(parts[0])], variadic_item_index=0)
    if origin is dict:
        return core_schema.dict_schema(_schema(parts[0]), _schema(parts[1]))
    if annotation is float:
        return core_schema.float_schema(allow_inf_nan=False)
    if annotation in _SCALARS:
        return {"type": _SCALARS[annotation]}
    if isinstance(annotation, type) and issubclass(annotation, Frozen):
        return _model_schema(annotation)
    raise TypeError(f"A frozen model cannot hold {annotation!r}.")
