"""The config's JSON Schema, for editors.

It describes what people write, before `${NAME}` is filled in and shorthands are expanded. Rules that span several keys
are left to `streamer check`.
"""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, NoDefault
from pydantic_core import core_schema

from streamer.config.schema import Config
from streamer.config.section import Section
from streamer.config.values import DURATION, Address, any_case, one_of, text_like
from streamer.times import format_duration

_NUMERAL = r"\s*[-+]?[\d_.]+([eE][-+]?\d+)?\s*"
_PRIOR = {"$ref": "#/$defs/Prior"}
_PRIOR_KEYS = {
    "alpha": "Of a beta prior: its successes",
    "beta": "Of a beta prior: its failures",
    "shape": "Of a gamma prior for a rate, or an inverse gamma prior for a variance",
    "rate": "Of a gamma prior: its exposure",
    "scale": "Of an inverse gamma prior for a variance",
    "mean": "The mean that is expected",
    "sd": "With `known_sd`: how far the mean may be from `mean`",
    "weight": "How many observations `mean` is worth",
    "quantiles": "Two probabilities, each with the value below which it lies",
    "values": "The only values that are possible",
    "mixture": "A list of priors",
    "weights": "One for each of `values`, or of `mixture`",
    "family": "Optional, so that a summary's `posterior` can serve as a prior",
}


def json_schema() -> JsonSchemaValue:
    schema = Config.model_json_schema(schema_generator=_Generator)
    keys: dict[str, Any] = {key: {"description": text} for key, text in _PRIOR_KEYS.items()}
    keys["mixture"] |= {"type": "array", "items": _PRIOR}
    with_keys = {"type": "object", "properties": keys, "additionalProperties": False}
    schema["$defs"]["Prior"] = {"anyOf": [one_of(["jeffreys", "uniform"]), with_keys]}
    for section in schema["$defs"].values():
        section.get("properties", {}).get("prior", {}).update(_PRIOR)
    return {"$schema": _Generator.schema_dialect, "title": "A bayes-streamer config"} | schema


class _Generator(GenerateJsonSchema):
    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        section = schema["cls"]
        assert issubclass(section, Section)
        described = super().model_schema(schema)
        for key, text in _descriptions(section):
            described["properties"][section.model_fields[key].alias or key]["description"] = text
        has_shorthand = section.from_shorthand("") != ""
        # A class's docstring is written for its callers.
        kept = {key: value for key, value in described.items() if key not in ("title", "description")}
        return kept | {"type": ["object", *["string"] * has_shorthand, *["null"] * ("required" not in described)]}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        described = super().default_schema(schema)
        if "default" in described and DURATION in described.get("pattern", ""):
            described["default"] = format_duration(described["default"])
        return described

    def get_default_value(self, schema: core_schema.WithDefaultSchema) -> Any:
        default = super().get_default_value(schema)
        if isinstance(default, Address):
            return f"{default.host}:{default.port}"
        return NoDefault if default in (None, [], {}) else default

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        """Wherever a list is read by a function of ours, one item can stand for it."""
        described = super().function_before_schema(schema)
        return described | {"type": ["array", "string"]} if described.get("type") == "array" else described

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        return one_of(schema["expected"])

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return super().int_schema(schema) | {"type": ["integer", "string"], "pattern": text_like(_NUMERAL)}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return super().float_schema(schema) | {"type": ["number", "string"], "pattern": text_like(_NUMERAL)}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        words = any_case(["true", "false", "yes", "no", "on", "off", *"tfyn01"])
        return {"type": ["boolean", "string", "integer"], "pattern": text_like(words), "minimum": 0, "maximum": 1}


def _descriptions(section: type[Section]) -> Iterator[tuple[str, str]]:
    """The docstring under each key. pydantic can read them too, but on import, which slows every command."""
    for base in (each for each in reversed(section.__mro__) if issubclass(each, Section)):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=key)), ast.Expr(value=ast.Constant(value=str(text))):
                    if key in section.model_fields:
                        yield key, " ".join(text.split())
