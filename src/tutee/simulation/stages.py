"""Users' own rules for choosing teachers."""

import numpy as np

from tutee.compiled.lanes import Integers
from tutee.errors import InputError
from tutee.model.selection import Fitness
from tutee.model.teaching import Choice
from tutee.tasks.user_code import Attachments, calling, load_function


def own_choice(reference: str, attachments: Attachments) -> Choice:
    """Wrap ``rule(fitness, count, rng)``, which returns the indices of `count` teachers."""
    rule = load_function(reference, attachments)

    def choose(fitness: Fitness, count: int, key: int) -> Integers:
        with calling(reference):
            chosen = np.asarray(rule(fitness.copy(), count, np.random.default_rng(key)))
        fits = chosen.shape == (count,) and chosen.dtype.kind in "iu"
        if not (fits and chosen.min() >= 0 and chosen.max() < len(fitness)):
            raise InputError(
                f"{reference} must return {count} whole numbers from 0 to {len(fitness) - 1}, "
                f"but returned {np.array2string(chosen, threshold=12)}"
            )
        return chosen.astype(np.int64)

    return choose
