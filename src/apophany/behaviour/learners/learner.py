"""What a learner is, and how it runs over a batch of sessions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

from apophany.behaviour.parameters import Parameter
from apophany.behaviour.sessions import Arrays, latest
from apophany.errors import ApophanyError

DEFINED: WeakValueDictionary[tuple[str, str], Learner] = WeakValueDictionary()
"""Every live learner by task and name, so that a stored fit finds its code."""


@dataclass(frozen=True)
class Batched:
    """An update that takes many runs at once, which is far faster than one call a run.

    Args:
        run: Takes the task's inputs (each trials × runs) and the parameters' values (each one a
            run), both by name. Returns the signals by name, each trials × runs or
            trials × options × runs.
        names: The parameters, in the order in which a call on one block takes them.
        signals: The further signals that such a call returns.
        slow: Whether a run costs far more than scoring its responses, so that it is worth reusing.
        exact_up_to: The mean length of sessions up to which a population runs a slow update at
            every step. Past that it interpolates between runs.
    """

    run: Callable[[Arrays, Arrays], Arrays]
    names: tuple[str, ...] = ()
    signals: tuple[str, ...] = ()
    slow: bool = False
    exact_up_to: int = 0

    def __call__(self, observations: np.ndarray, *values: float) -> np.ndarray:
        column = np.asarray(observations, float)[:, None]
        inputs = {"observation": column, "starts": np.arange(len(column))[:, None] == 0}
        named = {name: np.array([v], float) for name, v in zip(self.names, values, strict=True)}
        found = self.run(inputs, named | {name: np.zeros(1) for name in ("period", "first_belief")})
        columns = [found[name][:, 0] for name in ("belief", *self.signals)]
        return np.column_stack(columns) if self.signals else columns[0]


@dataclass(frozen=True, eq=False)
class Learner:
    """A model of how beliefs follow the trials.

    Args:
        name: The model's name.
        update: `update(*inputs, *values)` gets one block's inputs, such as the observations on a
            scale from -0.5 to 0.5, and a value for each parameter. It returns the belief after
            each trial (one for each option, if there are options), and then any signals. Trials
            with an input missing are left out, and beliefs rest on them. A `Batched` update takes
            many runs at once.
        parameters: The parameters, with their priors. The first is the main one.
        signals: Further outputs, each with the power of the data's units that it carries. A signal
            `p_new_cause` drives judgements.
        effective_draws: How finely it is fitted by default; a slow learner asks for fewer.
        task: The task that it does.
        inputs: The task's inputs that `update` gets. By default, those that the task names.
        constants: Values that it holds fixed, among them any of the responses' parameters.
        needs: What the data must offer, such as "order"; see `Task.lacks`.
        unidentified: Parameters that this task is known not to measure, each with the reason.
        description: The model in a sentence, for reports.
    """

    name: str
    update: Callable[..., ArrayLike]
    parameters: Sequence[Parameter]
    signals: Mapping[str, int] = field(default_factory=dict)
    effective_draws: int = 400
    _: KW_ONLY
    task: str = "prediction"
    inputs: tuple[str, ...] = ()
    constants: Mapping[str, float] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    unidentified: Mapping[str, str] = field(default_factory=dict)
    description: str = ""

    def __post_init__(self) -> None:
        DEFINED[self.task, self.name] = self

    def __repr__(self) -> str:
        return f"Learner({self.name}: {', '.join(p.name for p in self.parameters)})"

    @property
    def slow(self) -> bool:
        """Whether a run costs far more than scoring its responses."""
        return not isinstance(self.update, Batched) or self.update.slow

    def run(self, session: Arrays, values: Arrays, inputs: Sequence[str] = ()) -> Arrays:
        """The `prediction` before and the `belief` after each trial, and the signals.

        Args:
            session: The task's inputs by name, each trials × runs.
            values: The parameters and the task's constants by name, each with a value a run.
            inputs: The inputs that a plain `update` gets, unless the learner names its own.
        """
        if isinstance(self.update, Batched):
            return self.update.run(session, values)
        if not (names := self.inputs or inputs):
            raise ApophanyError(f"the task '{self.task}' needs a learner with a Batched update")
        starts, first = session["starts"], values["first_belief"]
        given = np.array([session[name] for name in names])
        seen = ~np.isnan(given).any(0)
        options = int(values["options"][0]) if "options" in values else 1
        output = np.full((len(starts), options + len(self.signals), starts.shape[1]), np.nan)
        rows = np.array([values[p.name] for p in self.parameters]).T.reshape(starts.shape[1], -1)
        block = self._on_circle if "period" in values and values["period"][0] else self._block
        for run, row in enumerate(rows.tolist()):
            trials = np.flatnonzero(seen[:, run])
            edges = np.searchsorted(trials, np.flatnonzero(starts[:, run])[1:])
            for own in filter(len, np.split(trials, edges) if len(edges) else [trials]):
                output[own, :, run] = block(given[:, own, run], row, output.shape[1])
        known = latest(seen, starts)[:, None]
        belief = np.where(known < 0, first, np.take_along_axis(output[:, :options], known, 0))
        prediction = np.where(starts[:, None], first, np.roll(belief, 1, 0))
        if "options" not in values:
            prediction, belief = prediction[:, 0], belief[:, 0]
        signals = {name: output[:, options + i].copy() for i, name in enumerate(self.signals)}
        return {"prediction": prediction, "belief": belief, **signals}

    def _block(self, inputs: np.ndarray, values: list[float], columns: int) -> np.ndarray:
        output = np.asarray(self.update(*inputs.copy(), *values), float)
        output = output[:, None] if output.ndim == 1 else output
        if output.shape != (expected := (inputs.shape[1], columns)):
            raise ApophanyError(
                f"the learner '{self.name}' returned {output.shape} values, not {expected}: one "
                "row a trial, holding the belief and then each signal"
            )
        if not np.isfinite(output).all():
            failing = zip(self.parameters, values, strict=True)
            where = ", ".join(f"{p.name} = {value:.4g}" for p, value in failing)
            raise ApophanyError(f"the learner '{self.name}' returned NaN or infinity at {where}")
        return output

    def _on_circle(self, inputs: np.ndarray, values: list[float], columns: int) -> np.ndarray:
        """Unroll the angles until each lies within half a turn of the belief that meets it."""
        angles = inputs[0] = np.unwrap(inputs[0], period=1)
        for _ in angles:
            output = self._block(inputs, values, columns)
            turns = np.floor(inputs[0] - np.append(0, output[:-1, 0]) + 0.5)
            if not turns.any():
                break
            first = np.flatnonzero(turns)[0]
            inputs[0, first:] -= turns[first]
        return output
