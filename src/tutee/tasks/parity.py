"""Bit parity (L4.4, S4): answer 1 to an odd number of ones."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from tutee.declaration import setting
from tutee.tasks.attachments import Attachments
from tutee.tasks.settings import Dimensions, TaskSettings

if TYPE_CHECKING:
    from tutee.tasks.protocol import Task


class Parity(TaskSettings):
    """Say whether a pattern of bits holds an odd number of ones."""

    kind: Literal["parity"] = "parity"
    bits: int = setting(5, "Bits in a pattern.", ge=1, le=14)

    has_examples = True
    defaults: ClassVar[Mapping[str, Any]] = {
        "network.initial_weight": 20.0,
        "network.weight_bound": 60.0,
        "evolution.tournament": 5,
        "evolution.mutation_unit": "node",
        "culture.match": "order",
        "culture.error": "squared",
        "culture.rate": 1.0,
    }

    def dimensions(self) -> Dimensions:
        return Dimensions(self.bits, 1, 2**self.bits)

    def build(self, attachments: Attachments, key: int) -> "Task":
        from tutee.tasks.patterns import Patterns

        patterns = np.arange(2**self.bits)[:, None] >> np.arange(self.bits)[::-1] & 1
        return Patterns(patterns * 1.0, patterns.sum(axis=1, keepdims=True) % 2.0)
