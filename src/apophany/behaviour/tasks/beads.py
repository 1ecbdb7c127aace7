"""Which of two known jars a sequence of beads comes from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from apophany.behaviour.causes import SLOW_DRAWS
from apophany.behaviour.learners import delta, jars, mixture
from apophany.behaviour.learners.learner import Batched, Learner
from apophany.behaviour.parameters import Parameter, to_line
from apophany.behaviour.responses.estimate import estimate
from apophany.behaviour.responses.response import Response
from apophany.behaviour.responses.stopping import DECISION, DRAW
from apophany.behaviour.sessions import Arrays, Rows, block_sums
from apophany.behaviour.tasks import probability, scales, summaries
from apophany.behaviour.tasks.recognition import wrong_task
from apophany.behaviour.tasks.schedules import bead_draws
from apophany.behaviour.tasks.task import Checks, Column, Task
from apophany.errors import ApophanyError

if TYPE_CHECKING:
    from apophany.behaviour.model import Setup

# A decision after this many beads or fewer is the usual mark of jumping to conclusions.
_HASTY = 2
_learner = partial(Learner, task="beads")
_LEARNERS = (
    _learner(
        "causes",
        mixture.binary_update(mixture.causes_of_beads),
        [Parameter("expected_precision", 0.5, 1.25), *probability.BINARY_CAUSES[1:]],
        probability.CAUSE_SIGNALS,
        SLOW_DRAWS,
        description="The sticky mixture learner, whose forecast of a bead is read as a jar.",
    ),
    _learner(
        "ideal",
        Batched(jars.weighted_evidence),
        [],
        constants={"prior_weight": 1.0, "evidence_weight": 1.0},
        description="Bayes' rule on the known jars.",
    ),
    _learner(
        "weighted",
        Batched(jars.weighted_evidence),
        [Parameter("evidence_weight", 1.0, 0.7), Parameter("prior_weight", 0.9, 0.3)],
        description="Bayes' rule with a weight on each term; above 1 it is circular inference.",
    ),
)
_BASELINES = (
    scales.guessing("beads", draw_cost=0.0, inverse_temperature=0.0),
    _learner(
        "baseline",
        Batched(delta.last_outcome),
        [Parameter("weight", 0.5, 1.5, "logit")],
        description="Goes by the last bead alone.",
    ),
)


@dataclass(frozen=True)
class Beads(Task):
    """After each bead the person reports the probability of a jar, or decides whether to name one.

    `colours` are the beads' labels, and `decisions` the labels of the jars in which they are the
    majority. A reported probability is that of the second.
    """

    colours: tuple[str, ...] = ("0", "1")
    decisions: tuple[str, ...] = ("0", "1")

    name = "beads"
    columns = (
        Column("observation", "label"),
        Column("jars"),
        Column("response", answered=True, required=False),
        Column("decision", "label", answered=True, required=False),
    )
    learners, baselines, default_models = _LEARNERS, _BASELINES, ("causes", "ideal", "weighted")
    response_names = ("probability", "decision")
    learner_inputs = ("observation", "bead_evidence")
    schedules, usual_trials, fewest_trials, settings = ("beads",), 120, 1, ("scale",)
    schedule = staticmethod(bead_draws)
    check_labels = {  # noqa: RUF012
        "lead": ("Lead of the second colour, in beads", "Reported probability"),
        "deciding": ("Lead of either colour, in beads", "Share of trials with a decision"),
        "draws": ("Beads drawn", "Share of trials with a decision"),
    }

    @classmethod
    def forms(cls, schedule: bool) -> list[tuple[str, ...]]:
        answers = [()] if schedule else [("response",), ("decision",)]
        return [("observation", "jars", *answer) for answer in answers]

    @classmethod
    def of(cls, sessions: Sequence[Rows], setup: Setup) -> Self:
        names = "observation", "response", "decision"
        beads, reports, decided = (summaries.given(sessions, name) for name in names)
        if len(colours := sorted(set(beads))) > 2:
            seen = pd.to_numeric(beads, errors="coerce")
            raise wrong_task("The beads have more than two colours", seen, reports)
        colours = ["0", "1"] if set(colours) <= {"0", "1"} else [*colours, "other"][:2]
        if len(reports) and len(decided) and not setup.response:
            raise ApophanyError(
                "The table has both responses and decisions. Choose the response model "
                "'probability' or 'decision'."
            )
        response = setup.response or ("decision" if len(decided) else "probability")
        if response == "decision":
            return cls(response, None, tuple(colours), _jars_named(sessions, colours))
        probability.check_reports(beads, reports, scale := setup.scale or (0.0, 1.0))
        # Reports that fall as the second colour leads are of the first jar.
        lean = sum(
            np.nansum(
                _lead(rows, colours) * scales.scaled(summaries.column(rows, "response"), scale)
            )
            for rows in sessions
        )
        return cls(response, scale, tuple(colours[::-1] if lean < 0 else colours))

    @property
    def _decides(self) -> bool:
        return self.response == "decision"

    @property
    def responses(self) -> tuple[Response, ...]:
        if self._decides:
            return (DECISION,)
        constants = {"gain": 1.0, "baseline": 0.5}
        return (estimate("probability", "after", probability.REPORT, constants),)

    def inputs(self, rows: Rows) -> Arrays:
        shares = np.where(rows["jars"] > 1, rows["jars"] / 100, rows["jars"])
        if not ((shares > 0.5) & (shares < 1)).all():
            raise ApophanyError("the jars' majority must be a share between 0.5 and 1 on every row")
        inputs = {
            "observation": _numbered(rows["observation"], self.colours),
            "jars": shares,
            "bead_evidence": to_line(shares, "logit"),
            "lead": _lead(rows, self.colours),
        }
        if not self._decides:
            reports = scales.scaled(summaries.column(rows, "response"), self.scale)
            return inputs | scales.on_slider(rows, reports, self.scale, False)
        if "decision" not in rows:
            return inputs | {"decision": summaries.column(rows, "decision")}
        actions = np.nan_to_num(_numbered(rows["decision"], self.decisions), nan=DRAW)
        return inputs | {"decision": _until_decided(actions, rows["starts"])}

    def answered(self, rows: Rows, inputs: Arrays) -> Rows:
        if not self._decides:
            return super().answered(rows, inputs)
        drawn = ~np.isnan(_until_decided(inputs["decision"], rows["starts"]))
        named = np.array([*self.decisions, None], object)[inputs["decision"].astype(int)]
        return {name: values[drawn] for name, values in (rows | {"decision": named}).items()}

    def in_units(self, answers: np.ndarray) -> np.ndarray:
        return answers if self._decides else scales.unscaled(answers, self.scale)

    def regressors(self, inputs: Arrays, signals: Arrays) -> Arrays:
        before, after = signals["prediction"].mean(-1), signals["belief"].mean(-1)
        return {"prediction": before, "belief": after, "update": after - before}

    def measures(self, inputs: Arrays) -> dict[str, float]:
        starts = inputs["starts"]
        if not self._decides:
            first = (2 * inputs["observation"] - 1) * inputs["response"]
            certainty = summaries.mean(self.in_units(first), starts & inputs["scored"])
            return {"first_certainty": certainty} | probability.update_sizes(inputs, self.width)
        # A sequence with no decision counts with all its beads.
        actions, sequence = inputs["decision"], starts.cumsum() - 1
        draws = np.bincount(sequence, ~np.isnan(actions))
        decided = np.bincount(sequence, actions < DRAW) > 0
        return {
            "draws_to_decision": float(draws.mean()),
            "jumping_to_conclusions": float((decided & (draws <= _HASTY)).mean()),
            "share_undecided": float((~decided).mean()),
        }

    def checks(self, inputs: Arrays, answers: Arrays) -> Checks:
        lead = np.where(np.abs(inputs["lead"]) <= 6, inputs["lead"], np.nan)
        if not self._decides:
            return {"lead": summaries.mean_by(lead, answers["response"] + 0.5)}
        decides = 1 - summaries.same(answers["decision"], np.array(DRAW))
        draws = 1 + summaries.since(inputs["starts"], inputs["starts"], 9)
        by = {"deciding": np.abs(lead), "draws": draws}
        return {name: summaries.mean_by(at, decides) for name, at in by.items()}

    def describe(self) -> str:
        if self._decides:
            jars = zip(self.decisions, self.colours, strict=True)
            return "task beads, " + " and ".join(f"jar {j} mostly {c}" for j, c in jars)
        return f"{super().describe()}, for the jar that is mostly {self.colours[1]}"


def _numbered(labels: np.ndarray, pair: Sequence[str]) -> np.ndarray:
    return np.where(pd.isna(labels), np.nan, labels == pair[1])


def _lead(rows: Rows, colours: Sequence[str]) -> np.ndarray:
    beads = _numbered(rows["observation"], colours)
    return block_sums(np.nan_to_num(2 * beads - 1), rows["starts"])


def _until_decided(actions: np.ndarray, starts: np.ndarray) -> np.ndarray:
    decides = actions < DRAW
    return np.where(block_sums(decides, starts) > decides, np.nan, actions)


def _jars_named(sessions: Sequence[Rows], colours: list[str]) -> tuple[str, ...]:
    """The decisions' labels, in the order of the colours that they stand for."""
    labels = sorted(set(summaries.given(sessions, "decision")))
    if set(labels) <= set(colours):
        return tuple(colours)
    if len(labels) > 2:
        raise ApophanyError(
            f"A decision names one of two jars, and is empty while drawing on, but the table has "
            f"{', '.join(labels[:5])}. Declare the code for drawing on as missing (--missing)."
        )
    labels += ["other"] * (2 - len(labels))
    lean = sum(
        np.nansum(_lead(rows, colours) * (_numbered(rows["decision"], labels) - 0.5))
        for rows in sessions
    )
    return tuple(labels[::-1] if lean < 0 else labels)
