"""Predicting a value whose mean moves, or judging whether its cause is new."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from apophany.behaviour.causes import cause_learner
from apophany.behaviour.learners import delta, filters, hgf
from apophany.behaviour.learners.learner import Batched, Learner
from apophany.behaviour.parameters import Parameter
from apophany.behaviour.responses.estimate import estimate
from apophany.behaviour.responses.judgement import JUDGEMENT
from apophany.behaviour.responses.response import Response
from apophany.behaviour.sessions import Arrays, Rows, Session, previous
from apophany.behaviour.tasks import scales, summaries
from apophany.behaviour.tasks.recognition import are_values, wrong_task
from apophany.behaviour.tasks.schedules import SCALE, moving_mean
from apophany.behaviour.tasks.task import Checks, Column, Task
from apophany.behaviour.tasks.timing import contradicting
from apophany.errors import ApophanyError

if TYPE_CHECKING:
    from apophany.behaviour.model import Setup

_ERROR_EDGES = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 1.0])
_LARGEST_JUMPS = 0.05
_EXPECTED_PRECISION = Parameter("expected_precision", 140.0, 1.25, units=-2)

_LEARNERS = (
    cause_learner(
        "paper",
        [_EXPECTED_PRECISION, Parameter("concentration", 1.0, 1.5)],
        description="The mixture learner of Erdmann and Mathys, which ignores the order of trials.",
    ),
    cause_learner(
        "sticky",
        [
            _EXPECTED_PRECISION,
            Parameter("concentration", 300.0, 1.5),
            Parameter("stickiness", 0.5, 1.5, "logit"),
        ],
        description="The mixture learner, which tends to stay with its latest cause.",
    ),
    cause_learner(
        "decaying",
        [
            Parameter("expected_precision", 2000.0, 1.6, units=-2),
            Parameter("concentration", 0.02, 1.4),
            Parameter("decay", 0.9, 1.6, "logit"),
        ],
        description="The mixture learner, for which old observations lose their weight.",
    ),
    Learner(
        "delta",
        Batched(delta.delta, ("learning_rate",)),
        [Parameter("learning_rate", 0.75, 1.5, "logit")],
        description="Moves its belief by a fixed share of each error.",
    ),
    Learner(
        "kalman",
        Batched(filters.kalman, ("drift_ratio", "initial_ratio")),
        [Parameter("drift_ratio", 3.0, 2.0), Parameter("initial_ratio", 10.0, 1.5)],
        description="The ideal observer of a mean that drifts.",
    ),
    Learner(
        "changepoint",
        Batched(
            filters.change_point,
            ("hazard_rate", "observation_sd"),
            ("p_new_cause", "relative_uncertainty"),
        ),
        [
            Parameter("hazard_rate", 0.35, 1.3, "logit"),
            Parameter("observation_sd", 0.11, 1.1, units=1),
        ],
        {"p_new_cause": 0, "relative_uncertainty": 0},
        description="Nassar's model, which abandons its belief after a likely change point.",
    ),
    Learner(
        "hgf",
        Batched(
            hgf.continuous_hgf,
            ("drift_variance", "meta_volatility", "observation_sd"),
            ("surprise", "log_volatility"),
        ),
        [
            Parameter("drift_variance", 0.025, 1.6, units=2),
            Parameter("meta_volatility", 0.005, 1.7),
            Parameter("observation_sd", 0.055, 0.9, units=1),
        ],
        {"surprise": 0, "log_volatility": 0},
        description="The enhanced hierarchical Gaussian filter, which also learns the volatility.",
    ),
)
LEARNERS = {learner.name: learner for learner in _LEARNERS}
"""The prediction task's own learners, by name."""
_BASELINES = (
    scales.guessing("prediction", bias=0.0, sensitivity=0.0),
    Learner(
        "baseline",
        Batched(delta.last_outcome),
        [Parameter("weight", 0.8, 1.5, "logit")],
        description="Copies the last observation, pulled towards the scale's centre.",
    ),
)


@dataclass(frozen=True)
class Prediction(Task):
    """Each trial shows a value. The person predicts it, or says if its cause is new."""

    timing: str = "before"
    circular: bool = False

    name = "prediction"
    columns = (
        Column("observation"),
        Column("response", answered=True),
        Column("change_point", "flag", required=False, assumed=False),
    )
    learners, baselines, default_models = _LEARNERS, _BASELINES, ("sticky", "delta")
    response_names = ("prediction", "judgement")
    learner_inputs = ("observation",)
    schedules = ("changepoint", "oddball", "returning")
    settings = ("scale", "timing", "circular")
    schedule, generated_scale = staticmethod(moving_mean), SCALE
    check_labels = {  # noqa: RUF012
        "error": ("Prediction error (share of the scale)", "Learning rate"),
        "change": ("Trials since a change point or large jump", "Learning rate"),
        "jump": ("Jump between observations (share of the scale)", 'Share of "new"'),
        "new after change": ("Trials since a change point or large jump", 'Share of "new"'),
    }

    @classmethod
    def as_trials(cls, rows: Rows) -> Rows:
        seen = summaries.given([rows], "observation")
        if len(seen) < cls.fewest_trials:
            raise ApophanyError(
                f"it has {len(seen)} observations, and at least {cls.fewest_trials} are needed"
            )
        if not np.ptp(seen):
            raise ApophanyError("all its observations are the same")
        scales.check_outlier(seen)
        return rows

    @classmethod
    def of(cls, sessions: Sequence[Rows], setup: Setup) -> Self:
        response = setup.response or "prediction"
        seen, answers = (summaries.given(sessions, name) for name in ("observation", "response"))
        if response == "judgement":
            if setup.timing == "before":
                raise ApophanyError(
                    "A judgement is about its row's observation, so comes after it."
                )
            answers = np.empty(0)
        if len(answers):
            _check_predictions(seen, answers, setup.scale)
        if setup.circular and not setup.scale:
            raise ApophanyError("Circular data need the whole circle as the scale, such as 0 360.")
        scale = setup.scale or scales.extremes(seen, answers)
        if setup.circular is None and scales.wraps(sessions, scale):
            raise ApophanyError(
                f"The observations often step straight between {scale[0]:zg} and {scale[1]:zg}, as "
                "angles do. If they are circular, say so and give the circle (--circular --scale "
                "0 360). If they are not, say that (--no-circular)."
            )
        timing = "after" if response == "judgement" else setup.timing or "before"
        return cls(response, scale, timing, bool(setup.circular))

    @property
    def constants(self) -> dict[str, float]:
        return {"first_belief": 0.0, "period": float(self.circular)}

    @property
    def responses(self) -> tuple[Response, ...]:
        return (JUDGEMENT if self._judges else estimate("prediction", self.timing),)

    @property
    def _judges(self) -> bool:
        return self.response == "judgement"

    def inputs(self, rows: Rows) -> Arrays:
        assert self.scale
        if not self.circular:
            scales.check_within(rows["observation"], self.scale)
        seen, answers = self._scaled(rows["observation"]), summaries.column(rows, "response")
        inputs = {"observation": seen, "change_point": summaries.column(rows, "change_point") == 1}
        if not self._judges:
            answers = self._scaled(answers)
            if summaries.mean(1.0 * (np.abs(answers) > 0.6), ~np.isnan(answers)) > 0.5:
                raise ApophanyError("its responses are not on the scale of its observations")
            if self.circular:
                inputs["origin"], opening = _openings(answers, rows["starts"])
                rows = rows | {"exclude": rows["exclude"] | opening}
            return inputs | scales.on_slider(rows, answers, self.scale, self.circular)
        if not np.isin(answers[~np.isnan(answers)], (0, 1)).all():
            raise ApophanyError("a judgement must be 1 (a new cause) or 0 (the same)")
        if (np.isnan(seen) & ~np.isnan(answers)).any():
            raise ApophanyError("it has a judgement on a trial without an observation")
        origins = {"origin": _openings(seen, rows["starts"])[0]} if self.circular else {}
        return inputs | origins | {"response": answers}

    def signals(self, learner: Learner, inputs: Arrays, values: Arrays) -> Arrays:
        """A circle has no centre, so each block is turned until its first belief is at 0."""
        if not self.circular:
            return super().signals(learner, inputs, values)
        turned = self._short_way(inputs["observation"] - inputs["origin"])
        found = super().signals(learner, inputs | {"observation": turned}, values)
        return found | {name: found[name] + inputs["origin"] for name in ("prediction", "belief")}

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return self._short_way(scales.scaled(values, self.scale))

    def _short_way(self, differences: np.ndarray) -> np.ndarray:
        return differences - self.circular * np.floor(differences + 0.5)

    def vet(self, sessions: Sequence[Session]) -> dict[Session, str]:
        return {} if self._judges else contradicting(sessions, self.timing, self.circular)

    def in_units(self, answers: np.ndarray) -> np.ndarray:
        return answers if self._judges else scales.unscaled(answers, self.scale)

    def regressors(self, inputs: Arrays, signals: Arrays) -> Arrays:
        found = summaries.learning(inputs["observation"], signals, self.circular)
        found["prediction"] = scales.unscaled(found["prediction"], self.scale)
        return found | {name: self.width * found[name] for name in ("prediction_error", "update")}

    def _errors(self, inputs: Arrays, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The size of each prediction error, and how far the response then moved with it."""
        starts = inputs["starts"]
        before, after = answers, np.where(np.roll(starts, -1), np.nan, np.roll(answers, -1))
        if self.timing == "after":
            before, after = summaries.above(answers, starts), answers
        errors = self._short_way(inputs["observation"] - before)
        moves = np.sign(errors) * self._short_way(after - before)
        return np.where(np.isnan(moves), np.nan, np.abs(errors)), moves

    def measures(self, inputs: Arrays) -> dict[str, float]:
        answers = np.where(inputs["scored"], inputs["response"], np.nan)
        if self._judges:
            return {"share_new": summaries.mean(answers)}
        errors, moves = self._errors(inputs, answers)
        return {
            "learning_rate": summaries.mean(moves) / (summaries.mean(errors) or np.nan),
            "share_repeated": summaries.mean(summaries.same(answers, inputs["last_response"])),
        }

    def checks(self, inputs: Arrays, answers: Arrays) -> Checks:
        """By the error's size, and by trials since a change point or else one of the top jumps."""
        seen, starts = inputs["observation"], inputs["starts"]
        jumps = np.abs(self._short_way(seen - summaries.above(seen, starts)))
        changes = inputs["change_point"] & ~starts
        if not changes.any():
            changes = jumps >= np.nanquantile(jumps, 1 - _LARGEST_JUMPS)
        lags = summaries.since(changes, starts, 6)
        for lag in (2, 1):
            lags[np.roll(changes, -lag) & ~changes & ~np.roll(starts, -1)] = -lag
        if self._judges:
            by = {"jump": _binned(jumps), "new after change": lags}
            return {n: summaries.mean_by(at, answers["response"]) for n, at in by.items()}
        errors, moves = self._errors(inputs, answers["response"])
        return {
            name: summaries.mean_by(at, moves) / summaries.mean_by(at, errors)
            for name, at in (("error", _binned(errors)), ("change", lags))
        }

    def describe(self) -> str:
        return super().describe() + " (a circle)" * self.circular


def _openings(values: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each trial, its block's first value, or 0 if it has none; and where those values are."""
    first = ~np.isnan(values) & np.isnan(previous(values, starts))
    by_block = np.bincount(starts.cumsum(), np.where(first, values, 0))
    return by_block[starts.cumsum()], first


def _binned(sizes: np.ndarray) -> np.ndarray:
    centres = (_ERROR_EDGES[1:] + _ERROR_EDGES[:-1]) / 2
    return np.r_[np.nan, centres, np.nan][np.digitize(sizes, _ERROR_EDGES)]


def _check_predictions(seen: np.ndarray, answers: np.ndarray, scale: scales.Scale | None) -> None:
    if set(pd.unique(seen)) in ({0, 1}, {-1, 1}, {1, 2}):
        raise wrong_task("The observations are binary outcomes", seen, answers)
    if set(pd.unique(answers)) == {0, 1}:
        raise wrong_task("Every response is 0 or 1", seen, answers)
    if len(pd.unique(answers)) > 2 and not are_values(seen, answers):
        raise wrong_task("The responses count up as labels do", seen, answers)
    low, high = scale or (seen.min(), seen.max())
    if 0 < np.ptp(answers) < 0.02 * (high - low) and np.median(answers) < np.quantile(seen, 0.05):
        raise ApophanyError("The responses are not on the scale of the observations.")
