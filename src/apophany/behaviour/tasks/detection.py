"""Saying yes or no to a target that is faint or absent, perhaps with confidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from apophany.behaviour.causes import SLOW_DRAWS
from apophany.behaviour.learners import delta, mixture, observers
from apophany.behaviour.learners.learner import Batched, Learner
from apophany.behaviour.parameters import Parameter
from apophany.behaviour.responses.response import Response
from apophany.behaviour.responses.yes_no import ANSWER, CONFIDENCE
from apophany.behaviour.sessions import MAX_TRIALS, Arrays, Rows
from apophany.behaviour.tasks import summaries
from apophany.behaviour.tasks.probability import BINARY_CAUSES, BINARY_HGF, CAUSE_SIGNALS
from apophany.behaviour.tasks.recognition import wrong_task
from apophany.behaviour.tasks.schedules import conditioning
from apophany.behaviour.tasks.task import Checks, Column, Task
from apophany.errors import ApophanyError

if TYPE_CHECKING:
    from apophany.behaviour.model import Setup

COUNTS = ("hits", "misses", "false_alarms", "correct_rejections")
_MOST_LEVELS, _USUAL_LEVELS = 10, 6
_SENSITIVITY = Parameter("sensitivity", 2.0, 1.2, "identity")
_CRITERION = Parameter("criterion", 0.0, 0.7, "identity")
_PRECISIONS = Parameter("prior_precision", 1.5, 1.2), Parameter("sensory_precision", 5.0, 1.0)
_learner = partial(Learner, task="detection")
_LEARNERS = (
    _learner(
        "expectation",
        Batched(partial(observers.precision_weighting, delta.track)),
        [*_PRECISIONS, _CRITERION, Parameter("learning_rate", 0.1, 1.0, "logit")],
        {"percept": 0},
        needs=("order",),
        description="Weighs the input and a learnt expectation by their precisions.",
    ),
    _learner(
        "causes",
        mixture.binary_update(partial(observers.precision_weighting, mixture.track)),
        [*BINARY_CAUSES, *_PRECISIONS, _CRITERION],
        {"percept": 0} | CAUSE_SIGNALS,
        SLOW_DRAWS,
        needs=("order",),
        description="Weighs the input against the expectation of the sticky mixture learner.",
    ),
    _learner(
        "sdt",
        Batched(observers.signal_detection),
        [_SENSITIVITY, _CRITERION],
        description="Signal detection with equal variances.",
    ),
    _learner(
        "unequal_sdt",
        Batched(observers.signal_detection),
        [_SENSITIVITY, _CRITERION, Parameter("sd_ratio", 1.2, 0.4)],
        needs=("a curve",),
        description="Signal detection in which a target also widens the noise.",
    ),
    _learner(
        "hgf",
        Batched(observers.prior_weighting),
        [
            Parameter("prior_weight", 0.6, 1.0),
            Parameter("inverse_temperature", 5.0, 0.7),
            Parameter("drift_variance", 0.05, 1.5),
            BINARY_HGF[1],
        ],
        {"percept": 0, "log_volatility": 0},
        constants={"logistic_noise": 1.0},
        needs=("order",),
        description="The model of Powers and colleagues: an HGF's prediction weighs on the input.",
    ),
)
_BASELINES = (
    _learner(
        "chance",
        Batched(observers.signal_detection),
        [],
        constants={p.name: p.median for p in CONFIDENCE.parameters}
        | {"sensitivity": 0.0, "criterion": 0.0, "confidence_lapse": 1.0},
        description="Any response is as likely as any other.",
    ),
    _learner(
        "baseline",
        Batched(observers.signal_detection),
        [_CRITERION],
        constants={"sensitivity": 0.0},
        description="Says yes at the person's own rate, whatever is shown.",
    ),
)


@dataclass(frozen=True)
class Detection(Task):
    """A target has an intensity from 0 (absent) to 1. `scale` is that of confidence, if any."""

    levels: int = 0
    graded: bool = False
    counted: bool = False

    name = "detection"
    columns = (
        Column("intensity", required=False),
        Column("response", "flag", answered=True, required=False),
        Column("confidence", answered=True, required=False, assumed=False),
        *(Column(name, required=False) for name in COUNTS),
        Column("counted", required=False, assumed=False),
    )
    learners, baselines = _LEARNERS, _BASELINES
    default_models = ("expectation", "sdt", "hgf")
    response_names = ("answer", "confidence")
    learner_inputs = ("intensity", "response")
    schedules, usual_trials, blocks_reset, settings = ("detection",), 360, False, ("scale",)
    schedule = staticmethod(conditioning)
    check_labels = {  # noqa: RUF012
        "intensity": ("Intensity", 'Share of "yes"'),
        "history": ('"Yes" among the last four answers', "False alarms"),
        "confidence": ('Confidence (below 0 for "no")', "Share of trials with a target"),
    }

    @classmethod
    def forms(cls, schedule: bool) -> list[tuple[str, ...]]:
        return [("intensity",) if schedule else ("intensity", "response"), COUNTS]

    @classmethod
    def as_trials(cls, rows: Rows) -> Rows:
        """Counts become trials of each kind, spread evenly, so that any part has its share."""
        if "intensity" in rows:
            return rows
        if not rows.keys() >= set(COUNTS):
            raise ApophanyError(
                "it needs the column 'intensity' (--intensity), or the four counts (--counts)"
            )
        cells = np.array([rows[name] for name in COUNTS])
        if not ((cells >= 0) & (cells % 1 == 0)).all() or not 0 < cells.sum() <= MAX_TRIALS:
            raise ApophanyError(f"its counts must be whole, and add up to at most {MAX_TRIALS:,}")
        if cells.shape[1] > 1:
            raise ApophanyError(
                "it has several rows of counts. Name the column that tells them apart (--session)"
            )
        counts = cells[:, 0].astype(int)
        places = np.concatenate([(np.arange(count) + 0.5) / max(count, 1) for count in counts])
        kinds = np.repeat(np.arange(4), counts)[places.argsort(kind="stable")]
        kept = {name: rows[name].repeat(len(kinds)) for name in ("block", "exclude")}
        trials = {"intensity": 1.0 * (kinds < 2), "response": 1.0 - kinds % 2}
        return kept | trials | {"counted": np.ones(len(kinds))}

    @classmethod
    def of(cls, sessions: Sequence[Rows], setup: Setup) -> Self:
        names = "intensity", "response", "confidence", "counted"
        seen, answers, ratings, counted = (summaries.given(sessions, name) for name in names)
        if not np.isin(answers, (0, 1)).all():
            raise wrong_task("A response must be 1 for yes or 0 for no", seen, answers)
        if not ((seen >= 0) & (seen <= 1)).all():
            raise ApophanyError(
                f"An intensity is 0 for no target, and at most 1, but the table's run from "
                f"{seen.min():zg} to {seen.max():zg}. Give each level as its detection rate."
            )
        response = setup.response or ("confidence" if len(ratings) else "answer")
        scale, levels, distinct = None, 0, np.unique(ratings)
        if response == "confidence":
            shown = (float(distinct[0]), float(distinct[-1])) if len(ratings) else (1.0, 6.0)
            scale = setup.scale or shown
            if len(distinct) == 1 or not (ratings == ratings.clip(*scale)).all():
                raise ApophanyError("Confidence must vary, and lie on the scale.")
            steps = (scale[1] - scale[0]) / np.diff(np.union1d(distinct, scale)).min()
            steps = steps if len(ratings) else scale[1] - scale[0]
            levels = round(steps) + 1 if 1 <= round(steps) < _MOST_LEVELS else _USUAL_LEVELS
        return cls(response, scale, levels, len(pd.unique(seen)) > 2, bool(counted.any()))

    @property
    def constants(self) -> dict[str, float]:
        return {"first_belief": 0.5, "confidence_levels": self.levels}

    @property
    def lacks(self) -> dict[str, str]:
        flat = not (self.graded or self.levels)
        lacking = {
            "order": self.counted and "it learns from trial to trial, and counts have no order",
            "a curve": flat and "it needs confidence ratings or several intensities",
        }
        return {need: reason for need, reason in lacking.items() if reason}

    @property
    def responses(self) -> tuple[Response, ...]:
        return (ANSWER, CONFIDENCE) if self.levels else (ANSWER,)

    def inputs(self, rows: Rows) -> Arrays:
        answers = summaries.column(rows, "response")
        if (np.isnan(rows["intensity"]) & ~np.isnan(answers)).any():
            raise ApophanyError("it has a response on a trial without an intensity")
        inputs = {"intensity": rows["intensity"], "response": answers, "block": 1.0 * rows["block"]}
        if self.scale:
            shares = (summaries.column(rows, "confidence") - self.scale[0]) / self.width
            inputs["confidence"] = np.floor(shares * self.levels).clip(max=self.levels - 1)
        return inputs

    def answered(self, rows: Rows, inputs: Arrays) -> Rows:
        rows = {name: values for name, values in rows.items() if name != "counted"}
        rows["response"] = inputs["response"]
        if self.scale:
            rows["confidence"] = self.scale[0] + inputs["confidence"] * self.width / (
                self.levels - 1
            )
        return rows

    def regressors(self, inputs: Arrays, signals: Arrays) -> Arrays:
        found = {"evidence": signals["evidence"].mean(-1)}
        return found | (
            summaries.learning(inputs["response"], signals) if "belief" in signals else {}
        )

    def measures(self, inputs: Arrays) -> dict[str, float]:
        seen, yes = inputs["intensity"], np.where(inputs["scored"], inputs["response"], np.nan)
        found = _detection_rates(seen, yes)
        if self.levels:
            correct = summaries.same(yes, 1.0 * (seen > 0))
            for word, answer in (("yes", 1), ("no", 0)):
                ratings = np.where(yes == answer, inputs["confidence"], np.nan)
                found[f"{word}_confidence_auc"] = _auc(ratings, correct)
        if self.graded and len(levels := np.unique(seen[seen > 0])) <= _MOST_LEVELS:
            for level in levels:
                own = _detection_rates(np.where(np.isin(seen, (0, level)), seen, np.nan), yes)
                del own["false_alarm_rate"]
                found |= {f"{name} at {level:g}": value for name, value in own.items()}
        if 1 < len(blocks := np.unique(inputs["block"])) <= 50:
            for block in blocks:
                own = _detection_rates(np.where(inputs["block"] == block, seen, np.nan), yes)
                found |= {f"{name} in block {block:g}": value for name, value in own.items()}
        return found

    def checks(self, inputs: Arrays, answers: Arrays) -> Checks:
        seen, yes = inputs["intensity"], answers["response"]
        levels = seen if len(np.unique(seen)) <= _MOST_LEVELS else np.ceil(seen * 8) / 8
        found = {"intensity": summaries.mean_by(levels, yes)}
        if not self.counted:
            recent = [summaries.above(inputs["response"], inputs["starts"])]
            for _ in range(3):
                recent.append(summaries.above(recent[-1], inputs["starts"]))
            found["history"] = summaries.mean_by(np.sum(recent, 0), np.where(seen, np.nan, yes))
        if self.levels:
            signed = (2 * yes - 1) * (answers["confidence"] + 1)
            found["confidence"] = summaries.mean_by(signed, 1.0 * (seen > 0))
        return found

    def describe(self) -> str:
        if not self.scale:
            return "task detection" + ", from counts" * self.counted
        low, high = self.scale
        return f"task detection, confidence from {low:zg} to {high:zg} in {self.levels} levels"


def _detection_rates(intensities: np.ndarray, yes: np.ndarray) -> dict[str, float]:
    """For d′ and the criterion, a rate of 0 or 1 is moved in by half a trial."""
    kinds = [yes[where & ~np.isnan(yes)] for where in (intensities > 0, intensities == 0)]
    hit, false = (
        NormalDist().inv_cdf(kind.sum().clip(0.5, len(kind) - 0.5) / len(kind))
        if len(kind)
        else np.nan
        for kind in kinds
    )
    return {
        "hit_rate": summaries.mean(kinds[0]),
        "false_alarm_rate": summaries.mean(kinds[1]),
        "d_prime": hit - false,
        "criterion": -(hit + false) / 2,
    }


def _auc(ratings: np.ndarray, correct: np.ndarray) -> float:
    """The chance that a right answer has more confidence than a wrong one; ties count half."""
    right, wrong = (ratings[(correct == kind) & ~np.isnan(ratings)] for kind in (1, 0))
    return summaries.mean((np.sign(right[:, None] - wrong).ravel() + 1) / 2)
