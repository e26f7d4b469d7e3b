"""What the cases of sweep.py have in common."""

import math
import random
from collections.abc import Callable
from typing import Any

import torch

Call = Callable[[], Any]
Calls = tuple[Call, Call]  # cullkit's, and the one that it is held to
# A family, a description, and what makes the calls on a device.
Case = tuple[str, str, Callable[[str], Calls]]


def between(rng: random.Random, least: float, most: float) -> int:
    """A whole number whose logarithm is evenly spread."""
    return round(math.exp(rng.uniform(math.log(least), math.log(max(least, most)))))


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
