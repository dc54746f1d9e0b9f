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


class ShownStimuli(NamedTuple):
    """The arguments of one call of `Agents`."""

    values: Floats
    """[agent, stimulus, input]. If the first axis has length 1, all agents were shown the same."""
    active: NDArray[np.bool_] | None


class Agents:
    """A population of networks, as a function from stimuli to every agent's outputs.

    tutee passes one to the ``score`` method of your task, and gives two to your measures. You never
    construct one. ``len(agents)`` is the number of agents. It varies between calls of ``score``,
    since teachers are scored apart from the others to find out what they will teach.

    Examples
    --------
    A task that rewards agents for repeating their first input:

    >>> import tutee
    >>> class Repeat:
    ...     inputs, outputs = 2, 1
    ...
    ...     def score(self, agents, rng):
    ...         stimuli = rng.random((20, self.inputs))
    ...         outputs = agents(stimuli)  # [agent, stimulus, output]
    ...         return -abs(outputs[:, :, 0] - stimuli[:, 0]).mean(axis=1)
    >>> tutee.check_task(Repeat)
    []
    """

    def __init__(self, count: int, inputs: int, answer: Callable[[Stimuli], Floats]) -> None:
        # `answer` returns [stimulus, output, agent].
        self._count, self._inputs, self._answer = count, inputs, answer
        self.shown: list[ShownStimuli] | None = None
        """For tutee's use: if this is a list, every call is appended to it."""
        self.mirrored = False
        """For tutee's use: whether each output y is returned as 1 - y."""

    @classmethod
    def of(cls, networks: Networks) -> Self:
        """Returns the agents that have these networks."""
        return cls(networks.agents, networks.anatomy.inputs, lambda s: respond(networks, s))

    def __len__(self) -> int:
        """Returns the number of agents."""
        return self._count

    def __call__(self, stimuli: ArrayLike, active: ArrayLike | None = None) -> NDArray[np.float64]:
        """Returns every agent's outputs for some stimuli.

        A call changes no agent, and networks have no memory, so call it as often as you need. All
        that a teacher is shown while it is scored becomes the lesson that it gives.

        Parameters
        ----------
        stimuli : array_like
            ``[stimulus, input]`` to show all agents the same, or ``[agent, stimulus, input]`` to
            show each its own.
        active : array_like of bool, optional
            ``[agent]``. An agent that is not active, such as one whose episode has ended, still
            answers, but will not teach these stimuli. By default all are active.

        Returns
        -------
        numpy.ndarray
            ``[agent, stimulus, output]``, each from 0 to 1.

        Raises
        ------
        InputError
            If an argument has the wrong shape, or holds anything but finite numbers of a size
            that networks can take.
        """
        shape: dict[str, Any] = {"stimuli": None, "inputs": self._inputs}
        if np.ndim(stimuli) > 2:
            shape = {"agents": self._count, **shape}
        checked = numbers(stimuli, "the stimuli", shape, MAX_STIMULUS)
        values = checked.astype(np.float32).reshape(-1, *checked.shape[-2:])
        if active is not None:
            active = numbers(active, "active", {"agents": self._count}) != 0
        if self.shown is not None:
            self.shown.append(ShownStimuli(values, active))
        outputs = self._answer(Stimuli(values, np.full(len(values), values.shape[1])))
        answers = np.array(outputs[:, :, : self._count].transpose(2, 0, 1), np.float64, order="C")
        return 1 - answers if self.mirrored else answers


def lessons_from(shown: Sequence[ShownStimuli], agents: int) -> Stimuli:
    """Returns all that each agent was shown while it was active."""
    if not any(active is None or active.any() for _, active in shown):
        raise InputError("score must show its agents something, as in agents(stimuli)")
    if all(len(values) == 1 and active is None for values, active in shown):
        return shared(np.concatenate([values[0] for values, _ in shown]))
    met = []
    for values, active in shown:
        seen_by = np.arange(agents) if active is None else active.nonzero()[0]
        seen = np.broadcast_to(values, (agents, *values.shape[1:]))[seen_by]
        met.append((seen_by.repeat(values.shape[1]), seen.reshape(-1, values.shape[2])))
    return by_agent(met, agents)


def by_agent(met: Sequence[tuple[Integers, Floats]], agents: int) -> Stimuli:
    """Returns each agent's stimuli, from batches of agents, [row], and stimuli, [row, input]."""
    seen_by, rows = map(np.concatenate, zip(*met, strict=True))
    lengths = np.bincount(seen_by, minlength=agents).astype(np.int64)
    values = np.zeros((agents, lengths.max(), rows.shape[1]), np.float32)
    values[np.arange(lengths.max()) < lengths[:, None]] = rows[seen_by.argsort(kind="stable")]
    return Stimuli(values, lengths)
