"""Choosing among options whose rewards change places."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from apophany.behaviour.causes import SLOW_DRAWS
from apophany.behaviour.learners import delta, hgf, hidden_markov, mixture, options
from apophany.behaviour.learners.learner import Batched, Learner
from apophany.behaviour.parameters import Parameter
from apophany.behaviour.responses.choice import softmax
from apophany.behaviour.responses.response import Response
from apophany.behaviour.sessions import Arrays, Rows, previous, repeated
from apophany.behaviour.tasks import summaries
from apophany.behaviour.tasks.probability import BINARY_CAUSES, BINARY_HGF, CAUSE_SIGNALS
from apophany.behaviour.tasks.recognition import wrong_task
from apophany.behaviour.tasks.schedules import MAX_OPTIONS, reversals
from apophany.behaviour.tasks.task import Checks, Column, Task
from apophany.errors import ApophanyError

if TYPE_CHECKING:
    from apophany.behaviour.model import Setup

_PAYS = tuple(f"pays_{option}" for option in range(1, MAX_OPTIONS + 1))
_CHOICE = softmax(
    "choice",
    (Parameter("inverse_temperature", 4.5, 0.8), Parameter("perseveration", 0.3, 0.8, "identity")),
    "choice",
)
_RATES = Parameter("win_rate", 0.5, 1.4, "logit"), Parameter("loss_rate", 0.5, 1.4, "logit")
_learner = partial(Learner, task="reversal")
_LEARNERS = (
    _learner(
        "causes",
        mixture.binary_update(mixture.causes_of_rewards),
        BINARY_CAUSES,
        CAUSE_SIGNALS,
        SLOW_DRAWS,
        needs=("wins",),
        description="The sticky mixture learner. A cause says how often each option pays.",
    ),
    _learner(
        "opposed_causes",
        mixture.binary_update(partial(options.opposed, mixture.track)),
        BINARY_CAUSES,
        CAUSE_SIGNALS,
        SLOW_DRAWS,
        needs=("wins", "two options"),
        description="The sticky mixture learner, which knows that one option pays if the other "
        "does not.",
    ),
    _learner(
        "delta",
        Batched(delta.option_values),
        [Parameter("learning_rate", 0.5, 1.4, "logit")],
        constants={"decay": 0.0},
        description="Moves the chosen option's value by a fixed share of each error.",
    ),
    _learner(
        "two_rates",
        Batched(delta.option_values),
        _RATES,
        constants={"decay": 0.0},
        description="A delta rule with one rate after wins and another after losses.",
    ),
    _learner(
        "decay",
        Batched(delta.option_values),
        [*_RATES, Parameter("decay", 0.25, 1.4, "logit")],
        description="A delta rule with two rates, in which the other options' values fade.",
    ),
    _learner(
        "wsls",
        Batched(options.win_stay_lose_shift),
        [Parameter("win_stay", 0.85, 1.5, "logit"), Parameter("lose_shift", 0.5, 1.2, "logit")],
        constants={"inverse_temperature": 1.0, "perseveration": 0.0},
        needs=("wins",),
        description="Stays after a win and shifts after a loss, each with its own probability.",
    ),
    _learner(
        "hmm",
        Batched(hidden_markov.hidden_markov),
        [Parameter("hazard_rate", 0.1, 1.2, "logit"), Parameter("contrast", 0.65, 0.9, "logit")],
        needs=("wins",),
        description="The hidden Markov observer of which option is best.",
    ),
    _learner(
        "hgf",
        Batched(partial(options.opposed, hgf.track_binary)),
        [Parameter("drift_variance", 1.0, 1.5), BINARY_HGF[1]],
        {"log_volatility": 0},
        needs=("wins", "two options"),
        description="The enhanced binary hierarchical Gaussian filter, on which option pays.",
    ),
    _learner(
        "hgf_bandit",
        Batched(hgf.bandit_hgf),
        [
            Parameter("expected_volatility", -1.5, 1.0, "identity"),
            Parameter("coupling", 0.6, 0.5),
            Parameter("drift_variance", 1.0, 1.5),
            Parameter("meta_volatility", 0.135, 1.0),
        ],
        {"log_volatility": 0},
        constants={"inverse_temperature": 1.0},
        needs=("wins",),
        description="The bandit HGF that Reed and colleagues used: volatility makes choices noisy.",
    ),
)
_BASELINES = (
    _learner(
        "chance",
        Batched(options.indifferent),
        [],
        constants={"inverse_temperature": 0.0, "perseveration": 0.0},
        description="Any option is as likely as any other.",
    ),
    _learner(
        "baseline",
        Batched(options.indifferent),
        [],
        constants={"inverse_temperature": 0.0},
        description="Tends to repeat the last choice, whatever it paid.",
    ),
)


@dataclass(frozen=True)
class Reversal(Task):
    """The person chooses an option, and sees its reward. `scale` is the rewards' range."""

    options: int = 2
    binary: bool = True

    name = "reversal"
    columns = (
        Column("choice", "label", answered=True),
        Column("reward", answered=True),
        Column("better_option", "label", required=False),
        *(Column(name, required=False) for name in _PAYS),
    )
    learners, baselines, default_models = _LEARNERS, _BASELINES, ("causes", "delta")
    response_names = ("choice",)
    learner_inputs = ("choice", "reward")
    schedules, usual_trials, settings = ("reversal",), 160, ("scale",)
    schedule = staticmethod(reversals)
    check_labels = {  # noqa: RUF012
        "losses": ("Losses in a row", "Share of switches"),
        "reversal": ("Trials since a reversal", "Share of choices of the best option"),
    }

    @classmethod
    def forms(cls, schedule: bool) -> list[tuple[str, ...]]:
        return [_PAYS[:2], ("choice", "reward")][not schedule :]

    @classmethod
    def as_schedule(cls, rows: Rows) -> Rows:
        if _PAYS[1] not in rows:
            if not {"choice", "reward"} <= rows.keys():
                raise ApophanyError(
                    "a schedule needs each option's chance of paying, as pays_1, pays_2 and so on, "
                    "or else somebody's choices and rewards"
                )
            rows = rows | _estimated_pays(rows)
        return super().as_schedule(rows)

    @classmethod
    def of(cls, sessions: Sequence[Rows], setup: Setup) -> Self:
        response = setup.response or "choice"
        rewards, choices = (summaries.given(sessions, name) for name in ("reward", "choice"))
        count = max(sum(name in rows for name in _PAYS) for rows in sessions)
        if not len(choices):
            return cls(response, setup.scale or (0.0, 1.0), max(count, 2))
        count = max(count, *(int(np.nanmax(_numbered(rows), initial=0)) + 1 for rows in sessions))
        if count > MAX_OPTIONS:
            fault = f"A block has {count} different choices, and the limit is {MAX_OPTIONS}"
            raise wrong_task(fault, rewards, choices)
        if len(levels := np.unique(rewards)) < 2 and not setup.scale:
            raise ApophanyError("The rewards must take at least two values.")
        scale = setup.scale or (float(levels[0]), float(levels[-1]))
        if not scale[0] <= levels.min(initial=scale[0]) <= levels.max(initial=scale[1]) <= scale[1]:
            raise ApophanyError(f"The rewards, {levels[0]:zg} to {levels[-1]:zg}, leave the scale.")
        return cls(response, scale, max(count, 2), bool(np.isin(levels, scale).all()))

    @property
    def constants(self) -> dict[str, float]:
        return {"first_belief": 0.5, "options": self.options}

    @property
    def lacks(self) -> dict[str, str]:
        lacking = {
            "wins": not self.binary and "it needs rewards of just two values, a win and a loss",
            "two options": self.options > 2 and f"it needs two options, not {self.options}",
        }
        return {need: reason for need, reason in lacking.items() if reason}

    @property
    def responses(self) -> tuple[Response, ...]:
        return (_CHOICE,)

    def inputs(self, rows: Rows) -> Arrays:
        assert self.scale
        if "choice" not in rows:
            pays = np.column_stack([summaries.column(rows, n) for n in _PAYS[: self.options]])
            if not ((pays >= 0) & (pays <= 1)).all():
                raise ApophanyError("each option's chance of paying must be from 0 to 1")
            return {"pays": pays} | {n: summaries.column(rows, n) for n in ("choice", "reward")}
        choices = _numbered(rows)
        # On a missed trial the reward belongs to no choice.
        rewards = np.where(np.isnan(choices), np.nan, (rows["reward"] - self.scale[0]) / self.width)
        return {"choice": choices, "reward": rewards, "best": _numbered(rows, "better_option")}

    def outcomes(self, inputs: Arrays, rng: np.random.Generator) -> Arrays:
        pays = np.take_along_axis(inputs["pays"], inputs["choice"].astype(int)[:, None], 1)[:, 0]
        return {"reward": 1.0 * (rng.random(pays.shape) < pays)}

    def answered(self, rows: Rows, inputs: Arrays) -> Rows:
        assert self.scale
        return rows | {
            "better_option": inputs["pays"].argmax(1) + 1,
            "choice": inputs["choice"].astype(int) + 1,
            "reward": self.scale[0] + self.width * inputs["reward"],
        }

    def regressors(self, inputs: Arrays, signals: Arrays) -> Arrays:
        if "prediction" not in signals:
            return {}
        assert self.scale
        missed, index = np.isnan(inputs["choice"]), np.nan_to_num(inputs["choice"]).astype(int)
        chosen = {
            name: np.where(
                missed, np.nan, np.take_along_axis(signals[name], index[:, None], 1)[:, 0]
            )
            for name in ("prediction", "belief")
        }
        found = summaries.learning(inputs["reward"], chosen)
        found["prediction"] = self.scale[0] + self.width * found["prediction"]
        return found | {name: self.width * found[name] for name in ("prediction_error", "update")}

    def measures(self, inputs: Arrays) -> dict[str, float]:
        choices, starts = np.where(inputs["scored"], inputs["choice"], np.nan), inputs["starts"]
        stays = summaries.same(choices, summaries.above(inputs["choice"], starts))
        paid = summaries.above(inputs["reward"], starts)
        return {
            "win_switch": 1 - summaries.mean(stays, paid > 0.5),
            "lose_stay": summaries.mean(stays, paid <= 0.5),
            "accuracy": summaries.mean(summaries.same(choices, inputs["best"])),
            "reward_rate": summaries.mean(inputs["reward"]),
        }

    def checks(self, inputs: Arrays, answers: Arrays) -> Checks:
        starts, best, choices = inputs["starts"], inputs["best"], answers["choice"]
        losses = summaries.above(summaries.since(inputs["reward"] > 0.5, starts, 4), starts)
        switches = 1 - summaries.same(choices, summaries.above(inputs["choice"], starts))
        lags = summaries.since(summaries.same(best, previous(best, starts)) == 0, starts, 8)
        return {
            "losses": summaries.mean_by(losses, switches),
            "reversal": summaries.mean_by(lags, summaries.same(choices, best)),
        }

    def describe(self) -> str:
        assert self.scale
        rewards = f"rewards from {self.scale[0]:zg} to {self.scale[1]:zg}"
        return f"task reversal, {self.options} options, {rewards}"


def _numbered(rows: Rows, name: str = "choice") -> np.ndarray:
    """A column's options as numbers. Each block may have its own labels for them."""
    numbers = np.full(len(rows["starts"]), np.nan)
    if name in rows:
        for block in np.split(np.arange(len(numbers)), np.flatnonzero(rows["starts"])[1:]):
            chosen, labels = rows["choice"][block], rows[name][block]
            known = sorted(set(chosen[pd.notna(chosen)]))
            places = {label: place for place, label in enumerate(known)}
            numbers[block] = [np.nan if x is None else places.get(x, len(known)) for x in labels]
    return numbers


def _estimated_pays(rows: Rows) -> Rows:
    """The likeliest schedule behind a person's rewards, if one option is best at a time."""
    choices, rewards = _numbered(rows), rows["reward"]
    count = max(int(np.nanmax(choices, initial=0)) + 1, 2)
    wins = np.where(np.isnan(choices + rewards), np.nan, rewards > np.nanmean(rewards))
    grid = np.array(list(product((0.02, 0.05, 0.1), np.arange(12, 20) / 20))).T.copy()

    def filtered(step: int, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        runs = repeated({"w": wins[::step], "c": choices[::step], "s": starts}, grid.shape[1])
        return hidden_markov.best_option(*runs.values(), count, *grid)

    before, after = filtered(1, rows["starts"])
    later = filtered(-1, np.roll(rows["starts"], -1)[::-1])[0][::-1]
    seen = np.flatnonzero(~np.isnan(wins))
    p_win = 1 - grid[1] + (2 * grid[1] - 1) * before[seen, choices[seen].astype(int)]
    likeliest = np.log(np.where(wins[seen, None] == 1, p_win, 1 - p_win)).sum(0).argmax()
    best, pays = (after * later)[..., likeliest].argmax(1), grid[1, likeliest]
    return {_PAYS[k]: np.where(best == k, pays, 1 - pays).round(3) for k in range(count)}
