"""Defaults and choices that are needed before any heavy library is imported."""

from typing import Literal

Provider = Literal["cpu", "cuda"]
FIRST_SEED = 1_000_000  # of test episodes; training draws its own from another generator
