"""Turning what users typed or saved into checked settings."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import pydantic
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from qrher_ros.declare import valid_values
from qrher_ros.errors import UserError, unknown

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Declared = TypeVar("Declared", bound="DataclassInstance")

MAX_YAML_BYTES = 2**20

_RULES = pydantic.ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
_EXPECTED = {  # where pydantic's own words are Python's, not YAML's
    "tuple_type": "Input should be a list",
    **dict.fromkeys(("dict_type", "model_type"), "Input should be 'name: value' pairs"),
}


class Section(pydantic.BaseModel):
    """A mapping in a YAML file, with fixed keys."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return given


Filed = TypeVar("Filed", bound=Section)


def checked_values(declaration: type[Declared], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given values in their declared types. Refuses unknown names and bad values."""
    declared = {field.name: field for field in fields(declaration)}
    for name in given:
        if name not in declared:
            raise unknown("setting", name, declared)
    return {name: _checked(declared[name], value) for name, value in given.items()}


def _checked(declared: Field[Any], value: Any) -> Any:
    refusal = UserError(f"{declared.name} must be {valid_values(declared)}; got {value!r}")
    if isinstance(value, bool) and declared.type is not bool:
        raise refusal
    if declared.type is int and isinstance(value, str) and not value.isdecimal():
        with suppress(ValueError):
            value = float(value)  # people write counts as 1e6
    constrained: Any = Annotated[declared.type, pydantic.Field(**declared.metadata["bounds"])]
    try:
        return pydantic.TypeAdapter(constrained, config=_RULES).validate_python(value)
    except pydantic.ValidationError:
        raise refusal from None


def read_yaml(path: Path) -> dict[str, Any]:
    """The `name: value` pairs of a YAML file. A repeated name is an error."""
    if path.stat().st_size > MAX_YAML_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_YAML_BYTES} bytes")
    try:
        content = YAML(typ="safe", pure=True).load(path.read_bytes())
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise UserError(f"{place}: {getattr(error, 'problem', error)}") from None
    if not isinstance(content, dict | None):
        raise UserError(f"{path} must hold 'name: value' pairs")
    return content or {}


def checked_file(declaration: type[Filed], path: Path) -> Filed:
    """A YAML file as its declared type. The error says where in it the first mistake is."""
    try:
        return declaration.model_validate(read_yaml(path))
    except pydantic.ValidationError as failure:
        error = failure.errors()[0]
    if error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif error["type"] == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        problem = str(unknown("choice", error["input"], choices))
    elif error["type"] == "missing":
        problem = "is missing"
    else:
        problem = f"{_EXPECTED.get(error['type'], error['msg'])}; got {error['input']!r}"
    keys = ".".join(str(key) for key in error["loc"] if key != "[key]")
    raise UserError(": ".join(filter(None, [str(path), keys, problem])))
