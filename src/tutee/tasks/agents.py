"""A population as users' code sees it: a function from stimuli to outputs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tutee.compiled.lanes import Floats, Integers
from tutee.errors import InputError
from tutee.model.activation import MAX_STIMULUS, Stimuli, respond, shared
from tutee.model.network import Networks
from tutee.tasks.user_code import numbers


class Sight(NamedTuple):
    """What was shown in one call."""

    values: Floats
    """[owner, step, input]. One owner stands for everybody."""
    active: NDArray[np.bool_] | None


class Agents:
    """Call it with stimuli to get every agent's outputs. `len` gives the number of agents."""

    def __init__(self, count: int, inputs: int, answer: Callable[[Stimuli], Floats]) -> None:
        """`answer` gives [step, output, agent]."""
        self._count, self._inputs, self._answer = count, inputs, answer
        self.sights: list[Sight] | None = None
        """Set this to a list to have all that is shown kept in it."""
        self.mirrored = False
        """Whether each output y is given as 1 - y."""

    @classmethod
    def of(cls, networks: Networks) -> Self:
        """The agents that have these networks."""
        return cls(networks.agents, networks.anatomy.inputs, lambda s: respond(networks, s))

    def __len__(self) -> int:
        return self._count

    def __call__(self, stimuli: ArrayLike, active: ArrayLike | None = None) -> NDArray[np.float64]:
        """[agent, stimulus, output], each from 0 to 1.

        `stimuli` is [stimulus, input] for all alike, or [agent, stimulus, input]. An agent that is
        not `active`, such as one whose episode has ended, will not teach these stimuli.
        """
        shape: dict[str, Any] = {"stimuli": None, "inputs": self._inputs}
        if np.ndim(stimuli) > 2:
            shape = {"agents": self._count, **shape}
        checked = numbers(stimuli, "the stimuli", shape, MAX_STIMULUS)
        values = checked.astype(np.float32).reshape(-1, *checked.shape[-2:])
        if active is not None:
            active = numbers(active, "active", {"agents": self._count}) != 0
        if self.sights is not None:
            self.sights.append(Sight(values, active))
        outputs = self._answer(Stimuli(values, np.full(len(values), values.shape[1])))
        answers = np.array(outputs[:, :, : self._count].transpose(2, 0, 1), np.float64, order="C")
        return 1 - answers if self.mirrored else answers


def recalled(sights: Sequence[Sight], agents: int) -> Stimuli:
    """All that each agent was shown while it was active."""
    if not any(active is None or active.any() for _, active in sights):
        raise InputError("score must show its agents something, as in agents(stimuli)")
    if all(len(values) == 1 and active is None for values, active in sights):
        return shared(np.concatenate([values[0] for values, _ in sights]))
    met = []
    for values, active in sights:
        owners = np.arange(agents) if active is None else active.nonzero()[0]
        seen = np.broadcast_to(values, (agents, *values.shape[1:]))[owners]
        met.append((owners.repeat(values.shape[1]), seen.reshape(-1, values.shape[2])))
    return by_owner(met, agents)


def by_owner(met: Sequence[tuple[Integers, Floats]], agents: int) -> Stimuli:
    """Sort batches of stimuli, each [row] of owners and [row, input], into a lesson for each."""
    owners, rows = map(np.concatenate, zip(*met, strict=True))
    lengths = np.bincount(owners, minlength=agents).astype(np.int64)
    values = np.zeros((agents, lengths.max(), rows.shape[1]), np.float32)
    values[np.arange(lengths.max()) < lengths[:, None]] = rows[owners.argsort(kind="stable")]
    return Stimuli(values, lengths)
