"""A task, a learner and its responses as one log likelihood, and the settings that choose them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite

import numpy as np

from apophany.behaviour import registry
from apophany.behaviour.learners.learner import Learner
from apophany.behaviour.parameters import Parameter, Prior
from apophany.behaviour.responses.response import Response
from apophany.behaviour.sessions import Arrays
from apophany.behaviour.tasks.task import Task
from apophany.errors import ApophanyError, unknown_name

Models = str | Learner | Sequence[str | Learner] | None


@dataclass(frozen=True)
class Setup:
    """How to read a task, and what to assume of its participants.

    Args:
        response: The response model, such as "prediction" or "judgement". By default the task
            chooses by the table's columns.
        timing: Whether a response was given "before" or "after" its row's observation. By default
            a prediction comes before, and a probability after.
        scale: The lowest and highest possible value. By default, the extremes of the whole table.
        priors: Priors in place of the defaults, by parameter: a number fixes it, and a pair is a
            median and a spread.
        task: The task that the table holds.
        circular: Whether the scale is a circle. By default it is not, but data that wrap around
            its ends are refused.
    """

    response: str | None = None
    timing: str | None = None
    scale: tuple[float, float] | None = None
    priors: Mapping[str, Prior] = field(default_factory=dict)
    task: str = "prediction"
    circular: bool | None = None

    def __post_init__(self) -> None:
        task = registry.task_class(self.task)
        names = [*task.response_names, *registry.responses_of(task)]
        if self.response not in (None, *names):
            raise unknown_name(f"response model of {task.name} named", str(self.response), names)
        if self.timing not in (None, "before", "after"):
            raise unknown_name("response timing", str(self.timing), ("before", "after"))
        for name in ("timing", "scale", "circular"):
            if getattr(self, name) not in (None, False) and name not in task.settings:
                raise ApophanyError(f"The task '{task.name}' has no setting '{name}'.")
        if self.scale is not None:
            low, high = self.scale
            if not (low < high and isfinite(high - low)):
                raise ApophanyError("A scale is the lowest value and then the highest.")
            object.__setattr__(self, "scale", (float(low), float(high)))

    def learners(self, models: Models, lacks: Mapping[str, str] | None = None) -> list[Learner]:
        """The learners that `models` names.

        Args:
            models: Names or learners. "all" is every one of the task, and None its default ones.
            lacks: What the data do not offer. "all" and None pass over the learners that need it.
        """
        task, lacks = registry.task_class(self.task), lacks or {}
        known, found = registry.learners_of(task), dict[str, Learner]()
        able = {n: learner for n, learner in known.items() if not lacks.keys() & learner.needs}
        if models is None:
            models = [name for name in task.default_models if name in able] or "all"
        for model in [models] if isinstance(models, str | Learner) else models:
            if isinstance(model, str) and model.lower() not in (*known, "all"):
                raise unknown_name(f"model of {task.name} named", model, [*known, "all"])
            named = [model] if isinstance(model, Learner) else [known.get(model.lower())]
            for learner in filter(None, named if named[0] else able.values()):
                if found.setdefault(learner.name, learner) is not learner:
                    raise ApophanyError(f"Two different learners are named '{learner.name}'.")
                if learner.task != task.name:
                    raise ApophanyError(
                        f"'{learner.name}' is a learner of the task {learner.task}."
                    )
                for need in lacks.keys() & learner.needs:
                    raise ApophanyError(
                        f"'{learner.name}' does not suit these data: {lacks[need]}."
                    )
        if not found:
            raise ApophanyError("Name at least one model.")
        return list(found.values())

    def models(self, models: Models, task: Task) -> list[Model]:
        """The models of the learners named, under `priors`, none of which may be left over.

        Args:
            models: As for `learners`.
            task: The task, as it has read the table.
        """
        built = [Model.of(task, one, self.priors) for one in self.learners(models, task.lacks)]
        names = dict.fromkeys(p.name for model in built for p in model.parameters)
        if unknown := [name for name in self.priors if name not in names]:
            raise unknown_name("parameter", unknown[0], names)
        return built


@dataclass(frozen=True, eq=False)
class Model:
    """One log likelihood of a session, which is all that inference and analysis see.

    Its points are `scores`: the `free` parameters × runs, in prior sds from the prior's median.
    """

    task: Task
    learner: Learner
    responses: tuple[Response, ...]
    parameters: tuple[Parameter, ...]

    @classmethod
    def of(cls, task: Task, learner: Learner, priors: Mapping[str, Prior]) -> Model:
        added = registry.responses_of(task).get(task.response)
        responses = (added,) if added else task.responses
        declared = [*learner.parameters, *(p for part in responses for p in part.parameters)]
        if len({p.name for p in declared}) < len(declared):
            raise ApophanyError(f"Two parameters of '{learner.name}' have the same name.")
        parameters = tuple(
            p.with_prior(priors[p.name], task.width) if p.name in priors else p
            for p in declared
            if p.name not in learner.constants
        )
        return cls(task, learner, responses, parameters)

    @property
    def name(self) -> str:
        return self.learner.name

    @cached_property
    def free(self) -> tuple[Parameter, ...]:
        return tuple(p for p in self.parameters if p.spread)

    @cached_property
    def learning(self) -> int:
        """How many of the free parameters, the first ones, are the learner's."""
        return len({p.name for p in self.free} & {p.name for p in self.learner.parameters})

    @cached_property
    def _fixed(self) -> dict[str, float]:
        told = {name: value for part in self.responses for name, value in part.constants.items()}
        fixed = {p.name: float(p.at(np.zeros(()))) for p in self.parameters if not p.spread}
        return told | self.task.constants | fixed | dict(self.learner.constants)

    def values(self, scores: np.ndarray) -> Arrays:
        """Every parameter and constant by name, with a value for each run."""
        fixed = {name: np.full(scores.shape[1], float(v)) for name, v in self._fixed.items()}
        return fixed | {p.name: p.at(row) for p, row in zip(self.free, scores, strict=True)}

    def in_units(self, scores: np.ndarray) -> np.ndarray:
        """All parameters × runs, in the data's units."""
        # The models hold a rate that is fixed at 0 or 1 just inside its bounds.
        fixed = {
            p.name: np.full(scores.shape[1], p.median) for p in self.parameters if not p.spread
        }
        values = self.values(scores) | fixed
        found = [values[p.name] * self.task.width**p.units for p in self.parameters]
        return np.reshape(found, (len(found), scores.shape[1]))

    def signals(self, inputs: Arrays, values: Arrays) -> Signals:
        return Signals(self.task.signals(self.learner, inputs, values))

    def log_probability(self, inputs: Arrays, signals: Arrays, values: Arrays) -> np.ndarray:
        """Trials × runs. Only the scored trials mean anything."""
        first, *others = (part.log_probability(inputs, signals, values) for part in self.responses)
        return np.ascontiguousarray(sum(others, first), float)

    def answers(
        self, inputs: Arrays, signals: Arrays, values: Arrays, rng: np.random.Generator
    ) -> Arrays:
        """A sample of each response, given the history in `inputs`."""
        found: Arrays = {}
        for part in self.responses:
            found[part.answer] = np.array(part.sample(inputs | found, signals, values, rng), float)
        return found


class Signals(Arrays):
    """A learner's output, which remembers the signals that have been `read`."""

    def __init__(self, signals: Arrays) -> None:
        super().__init__(signals)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> np.ndarray:
        self.read.add(name)
        return super().__getitem__(name)

    def __missing__(self, name: str) -> np.ndarray:
        raise ApophanyError(f"the response needs the signal '{name}', which the learner lacks")
