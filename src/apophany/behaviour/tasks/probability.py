"""Reporting a probability, or a rating, around each binary outcome."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from apophany.behaviour.causes import SLOW_DRAWS
from apophany.behaviour.learners import delta, hgf, hidden_markov, mixture
from apophany.behaviour.learners.learner import Batched, Learner
from apophany.behaviour.parameters import Parameter
from apophany.behaviour.responses.estimate import PARAMETERS, estimate
from apophany.behaviour.responses.response import Response
from apophany.behaviour.sessions import Arrays, Rows, Session
from apophany.behaviour.tasks import scales, summaries
from apophany.behaviour.tasks.recognition import wrong_task
from apophany.behaviour.tasks.schedules import changing_probability
from apophany.behaviour.tasks.task import Checks, Column, Task
from apophany.behaviour.tasks.timing import contradicting
from apophany.errors import ApophanyError

if TYPE_CHECKING:
    from apophany.behaviour.model import Setup

BINARY_CAUSES = (
    Parameter("expected_precision", 1.0, 1.25),
    Parameter("concentration", 2.0, 1.5),
    Parameter("stickiness", 0.85, 1.2, "logit"),
)
CAUSE_SIGNALS = {"p_new_cause": 0, "surprise": 0}
BINARY_HGF = Parameter("drift_variance", 0.15, 1.5), Parameter("meta_volatility", 0.005, 1.5)
REPORT = Parameter("response_sd", 0.08, 0.8, units=1), *PARAMETERS[1:]

_FIRST_BELIEF = Parameter("first_belief", 0.5, 0.8, "logit")
_LINEAR = Parameter("gain", 0.7, 0.6, "identity"), Parameter("baseline", 0.5, 0.2, "identity")
_learner = partial(Learner, task="probability")
_LEARNERS = (
    _learner(
        "causes",
        mixture.binary_update(mixture.causes_of_outcomes),
        [*BINARY_CAUSES, _FIRST_BELIEF],
        CAUSE_SIGNALS,
        SLOW_DRAWS,
        description="The sticky mixture learner, whose causes each have a probability.",
    ),
    _learner(
        "delta",
        Batched(delta.delta),
        [Parameter("learning_rate", 0.2, 1.3, "logit"), _FIRST_BELIEF],
        description="Moves its belief by a fixed share of each error.",
    ),
    _learner(
        "changepoint",
        Batched(hidden_markov.changing_probability),
        [Parameter("hazard_rate", 0.08, 1.5, "logit"), _FIRST_BELIEF],
        {"p_new_cause": 0},
        description="The ideal observer of a probability that is drawn anew at change points.",
    ),
    _learner(
        "hgf",
        Batched(hgf.binary_hgf),
        [*BINARY_HGF, _FIRST_BELIEF],
        {"log_volatility": 0},
        description="The enhanced binary hierarchical Gaussian filter.",
    ),
)
_BASELINES = (
    scales.guessing("probability", gain=0.0, baseline=0.5),
    _learner(
        "baseline",
        Batched(delta.last_outcome),
        [],
        constants={"weight": 1.0},
        description="A response of the person's own to each outcome, with no memory.",
    ),
)


def check_reports(seen: np.ndarray, reports: np.ndarray, scale: scales.Scale) -> None:
    """Refuse a table that does not hold binary outcomes and graded reports on this scale."""
    if len(pd.unique(seen)) > 2:
        raise wrong_task("The observations take more than two values", seen, reports)
    if len(reports) > 20 and set(pd.unique(reports)) in ({0, 1}, {1, 2}):
        raise wrong_task("The responses take only two values", seen, reports)
    if len(reports) and (np.abs(scales.scaled(reports, scale)) > 0.75).mean() > 0.1:
        raise ApophanyError(
            f"The responses run from {reports.min():zg} to {reports.max():zg}, but the scale is "
            f"{scale[0]:zg} to {scale[1]:zg}. Give the scale (--scale LOW HIGH)."
        )
    if len(reports) > 20 and reports.max() <= 1 < scale[1] / 10 and np.any(reports % 1):
        raise ApophanyError(f"No response is above 1, but the scale goes up to {scale[1]:zg}.")


def updates(inputs: Arrays, reports: np.ndarray, timing: str = "after") -> Arrays:
    """How far each outcome moved the report towards itself, and whether it confirmed the last."""
    starts, toward = inputs["starts"], 2 * inputs["observation"] - 1
    before, after = summaries.above(reports, starts), reports
    if timing == "before":
        before, after = reports, np.where(np.roll(starts, -1), np.nan, np.roll(reports, -1))
    return {"update": toward * (after - before), "confirms": np.sign(toward * before)}


def update_sizes(inputs: Arrays, width: float, timing: str = "after") -> dict[str, float]:
    """The mean report, and the mean update towards the outcome, in the data's units."""
    found = updates(inputs, np.where(inputs["scored"], inputs["response"], np.nan), timing)
    moves = width * found["update"]
    return {
        "update_size": summaries.mean(np.abs(moves)),
        "confirming_update": summaries.mean(moves, found["confirms"] > 0),
        "disconfirming_update": summaries.mean(moves, found["confirms"] < 0),
    }


@dataclass(frozen=True)
class Probability(Task):
    """Each trial has an outcome of 0 or 1, and the person reports a value that tracks them."""

    timing: str = "after"

    name = "probability"
    columns = (
        Column("observation"),
        Column("response", answered=True),
        Column("change_point", "flag", required=False, assumed=False),
    )
    learners, baselines, default_models = _LEARNERS, _BASELINES, ("causes", "delta")
    response_names = ("probability",)
    learner_inputs = ("observation",)
    schedules, usual_trials, fewest_trials = ("probability",), 300, 5
    settings = ("scale", "timing")
    schedule = staticmethod(changing_probability)
    check_labels = {  # noqa: RUF012
        "recent": ("Ones among the last five outcomes", "Response (share of the scale)"),
        "run": ("Equal outcomes in a row", "Update towards the outcome"),
    }

    @classmethod
    def of(cls, sessions: Sequence[Rows], setup: Setup) -> Self:
        seen, reports = (summaries.given(sessions, name) for name in ("observation", "response"))
        check_reports(seen, reports, scale := setup.scale or (0.0, 1.0))
        if not np.isin(seen, (0, 1)).all():
            raise ApophanyError(
                f"An observation must be 0 or 1, not {seen[seen * seen != seen][0]:g}."
            )
        return cls(setup.response or "probability", scale, setup.timing or "after")

    @property
    def responses(self) -> tuple[Response, ...]:
        return (estimate("probability", self.timing, (*_LINEAR, *REPORT)),)

    def inputs(self, rows: Rows) -> Arrays:
        reports = scales.scaled(summaries.column(rows, "response"), self.scale)
        return {"observation": rows["observation"]} | scales.on_slider(
            rows, reports, self.scale, False
        )

    def vet(self, sessions: Sequence[Session]) -> dict[Session, str]:
        return contradicting(sessions, self.timing, signed=False)

    def in_units(self, answers: np.ndarray) -> np.ndarray:
        return scales.unscaled(answers, self.scale)

    def regressors(self, inputs: Arrays, signals: Arrays) -> Arrays:
        return summaries.learning(inputs["observation"], signals)

    def measures(self, inputs: Arrays) -> dict[str, float]:
        mean = summaries.mean(self.in_units(inputs["response"]), inputs["scored"])
        return {"mean_response": mean} | update_sizes(inputs, self.width, self.timing)

    def checks(self, inputs: Arrays, answers: Arrays) -> Checks:
        seen, starts, reports = inputs["observation"], inputs["starts"], answers["response"]
        recent = [seen if self.timing == "after" else summaries.above(seen, starts)]
        for _ in range(4):
            recent.append(summaries.above(recent[-1], starts))
        run = 1 + summaries.since(seen != summaries.above(seen, starts), starts, 5)
        return {
            "recent": summaries.mean_by(np.sum(recent, 0), reports + 0.5),
            "run": summaries.mean_by(run, updates(inputs, reports, self.timing)["update"]),
        }
