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
