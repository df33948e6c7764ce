"""What a policy file says about itself. Each field is a JSON value in the ONNX metadata."""

import json
from collections.abc import Mapping
from typing import Any, Literal

import pydantic

from qrher_ros.errors import UserError

FORMAT_VERSION = 1
KEY_PREFIX = "qrher."
OUTPUT_NAME = "action"
CRITIC_OUTPUT = "returns"


class Success(pydantic.BaseModel):
    """How often episodes ended at their goal."""

    rate: float
    episodes: int
    # "validation" chose this policy among others, so it flatters; "gymnasium" chose nothing.
    measured_in: Literal["gymnasium", "validation"]


class CriticGraph(pydantic.BaseModel):
    """The critic, and what is needed to read its returns as steps."""

    gamma: float = pydantic.Field(gt=0, lt=1)
    episode_steps: int = pydantic.Field(gt=0)
    onnx: str  # base64


class Metadata(pydantic.BaseModel):
    """docs/policy-file.md describes each field."""

    format_version: int = FORMAT_VERSION
    task: str
    joint_names: list[str]
    commanded_joints: list[str]
    layout: dict[str, dict[str, int]]
    control_period: float | None
    versions: dict[str, str]
    settings: dict[str, Any]
    trained_steps: int
    success: Success | None
    reference: dict[str, list[list[float]]]
    critic: CriticGraph | None = None

    def to_properties(self) -> dict[str, str]:
        """The entries of the ONNX file's `metadata_props`."""
        return {KEY_PREFIX + key: json.dumps(value) for key, value in self.model_dump().items()}

    @classmethod
    def from_properties(cls, properties: Mapping[str, str]) -> "Metadata":
        """The inverse of `to_properties`. Entries that other tools added are ignored."""
        try:
            values = {
                key.removeprefix(KEY_PREFIX): json.loads(text)
                for key, text in properties.items()
                if key.startswith(KEY_PREFIX)
            }
        except ValueError:
            raise UserError("its metadata is damaged") from None
        version = values.get("format_version")
        if version is None:
            raise UserError("it has no qrher metadata, so qrher did not export it")
        if version != FORMAT_VERSION:
            raise UserError(
                f"it has format version {version}, and this release reads version"
                f" {FORMAT_VERSION}; upgrade qrher_ros"
            )
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise UserError(f"its metadata {first['loc'][0]} is bad: {first['msg']}") from None
