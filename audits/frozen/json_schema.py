"""Describes a model as JSON Schema. This alone needs pydantic itself."""

from inspect import cleandoc
from typing import Any

from pydantic.json_schema import DEFAULT_REF_TEMPLATE, GenerateJsonSchema, JsonSchemaMode
from pydantic_core import CoreSchema, core_schema


class _Describer(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> dict[str, Any]:
        model = schema["cls"]
        described = self.generate_inner(schema["schema"])
        for name, spec in model.model_fields().items():
            described["properties"][name] |= _said(title=spec.title, description=spec.description) | dict(spec.extra)
        words = _said(title=model.__name__, description=cleandoc(model.__doc__ or ""))
        return described | words | {"additionalProperties": False}

    def encode_default(self, dft: Any) -> Any:
        return dft.model_dump(mode="json") if hasattr(dft, "model_dump") else super().encode_default(dft)


def _said(**words: str | None) -> dict[str, str]:
    return {keyword: text for keyword, text in words.items() if text}


def describe(
    schema: CoreSchema, *, ref_template: str = DEFAULT_REF_TEMPLATE, mode: JsonSchemaMode = "validation"
) -> dict[str, Any]:
    return _Describer(ref_template=ref_template).generate(schema, mode)
