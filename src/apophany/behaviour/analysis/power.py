"""How many trials and people detect a difference between two groups, and on which task."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import nctdtr, stdtrit

from apophany.behaviour.analysis.recovery import recover
from apophany.behaviour.analysis.simulation import generate_task, setup_for
from apophany.behaviour.display import Displayed
from apophany.behaviour.inference.fitting import Journal, Progress, check_size
from apophany.behaviour.inference.posterior import FEWEST_DRAWS
from apophany.behaviour.learners.learner import Learner
from apophany.behaviour.model import Setup
from apophany.behaviour.parameters import Parameter, Prior, to_line
from apophany.behaviour.tasks.reading import read
from apophany.errors import ApophanyError, unknown_name

ALPHA, WANTED_POWER = 0.05, 0.8
_GROUP_SIZES = np.unique(np.geomspace(2, 1e5, 4000).round().astype(int))
_BOOTSTRAPS = 400


@dataclass(frozen=True, eq=False, repr=False)
class Power(Displayed):
    """How many people each design needs.

    Args:
        table: A row for each task and number of trials, the most efficient first. `effect_size` is
            the groups' expected difference in estimates, in sds of the estimates, and `people` the
            number in each group for 80% power. Its 90% interval, `people_lower` to `people_upper`,
            is the simulation's own uncertainty.
        error_free_people: The number needed if parameters were known exactly.
        notes: What to know before quoting the results.
        question: The difference that was simulated, in a sentence.
    """

    table: pd.DataFrame
    error_free_people: float
    notes: list[str]
    question: str = ""

    def curve(self, people: Sequence[int] = (10, 20, 30, 50, 75, 100, 150, 200)) -> pd.DataFrame:
        """The power at each number of people a group.

        Args:
            people: The numbers of people.
        """
        grid = self.table[["task", "trials", "effect_size"]].merge(
            pd.DataFrame({"people": people}), how="cross"
        )
        return grid.assign(
            power=t_test_power(grid["effect_size"].to_numpy(), grid["people"].to_numpy())
        )

    def summary(self) -> pd.DataFrame:
        return self.table

    def findings(self) -> list[str]:
        best, others = self.table.iloc[0], self.table.iloc[1:]
        found = [
            f"The most efficient design is {best['task']} with {best['trials']} trials: it needs "
            f"{best['people']:.0f} [{best['people_lower']:.0f}, {best['people_upper']:.0f}] people "
            "in each group."
        ]
        tied = others[others["people_lower"] <= best["people_upper"]]
        names = ", ".join(f"{row.task} with {row.trials}" for row in tied.itertuples())
        tie = f"These simulations cannot tell it apart from {names}."
        return [*filter(None, [self.question]), *found, *[tie] * bool(names)]

    def headline(self) -> str:
        return (
            f"People a group for {WANTED_POWER:.0%} power at p < {ALPHA} "
            f"({self.error_free_people:.0f} if there were no estimation error)"
        )


def power_analysis(
    ratio: float = 2.0,
    tasks: Sequence[str] | Mapping[str, pd.DataFrame] = ("changepoint", "oddball", "returning"),
    trials: Sequence[int] = (60, 120, 240),
    *,
    model: str | Learner | None = None,
    parameter: str | None = None,
    truth: Mapping[str, Prior] | None = None,
    simulations: int = 40,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
    setup: Setup | None = None,
    difference: float | None = None,
    journal: Journal | None = None,
) -> Power:
    """The power of a t-test on two groups' estimates, if a parameter differs between them.

    Fitting simulated people gives how much of a true difference the estimates keep, and how much
    error they add.

    Args:
        ratio: The factor between the groups' values. For a rate it is an odds ratio.
        tasks: Names of generated tasks, or your own trial tables by name.
        trials: The lengths to try. Your own sessions are cut to each.
        model: A model's name, or a learner. By default, each task's first usual one.
        parameter: The one that differs. By default, the model's first.
        truth: Priors by which people vary within a group, in place of the model's own.
        simulations: People to simulate for each design.
        seed: The seed of the random numbers.
        executor: Where to run the sessions. By default, here and in turn.
        progress: Called with the posteriors done and their total.
        setup: The settings for the fit, and the task that your own tables hold.
        difference: The groups' difference on the parameter's log, logit or plain scale, in place
            of `ratio`. A parameter that can be negative needs it.
        journal: Keeps each finished posterior, as for `fit`.
    """
    if not (0 < ratio < np.inf and ratio != 1):
        raise ApophanyError("The ratio between the groups must be positive, and not 1.")
    if difference is not None and not 0 < abs(difference) < np.inf:
        raise ApophanyError("The difference between the groups must be finite, and not 0.")
    if simulations < 10:
        raise ApophanyError("A power analysis needs at least 10 simulations a design.")
    lengths, setup = list(dict.fromkeys(trials)), setup or Setup()
    check_size(total := len(set(tasks)) * len(lengths) * simulations)
    designs = []
    for name in dict.fromkeys(tasks):
        own = setup if isinstance(tasks, Mapping) else setup_for(name, setup)
        tables = [_design(tasks, name, own, count, simulations, seed) for count in lengths]
        learner, varied = _varied(tables[0], own, model, parameter, truth or {})
        if varied.link == "identity" and difference is None:
            raise ApophanyError(
                f"{varied.name} can be negative, so give a difference, not a ratio."
            )
        designs += [(name, *cut, own, learner, varied) for cut in zip(lengths, tables, strict=True)]

    gap, rows, notes = abs(difference or np.log(ratio)), [], []
    rng = np.random.default_rng(seed)
    for index, (name, count, table, own, learner, varied) in enumerate(designs):

        def advance(done: int, _: int, before: int = index * simulations) -> None:
            if progress:
                progress(before + done, total)

        # Only the posteriors' medians are used, and those need few draws.
        options: dict[str, Any] = {"executor": executor, "progress": advance, "journal": journal}
        found = recover(
            table,
            learner,
            simulations,
            own,
            truth=truth,
            effective_draws=FEWEST_DRAWS,
            seed=seed,
            **options,
        )
        notes += [f"{name}, {count} trials: {note}" for note in found.notes]
        people = found.parameters[found.parameters["parameter"] == varied.name]
        pairs = to_line(people[["truth", "estimate"]], varied.link)
        size = _effect_size(pairs, gap, varied.spread)
        again = [
            _effect_size(rng.choice(pairs, len(pairs)), gap, varied.spread)
            for _ in range(_BOOTSTRAPS)
        ]
        needed = map(people_needed, (size, *np.quantile(again, (0.95, 0.05))))
        rows.append((name, count, np.corrcoef(pairs.T)[0, 1], size, *needed))
    columns = [
        "task",
        "trials",
        "recovery",
        "effect_size",
        "people",
        "people_lower",
        "people_upper",
    ]
    table = pd.DataFrame(rows, columns=columns).sort_values("effect_size", ascending=False)
    narrowest = min(design[-1].spread for design in designs)
    differing = dict.fromkeys(f"{p.name} of '{learner.name}'" for *_, learner, p in designs)
    amount = f"{gap:.3g} on its own scale" if difference else f"a factor of {ratio:g}"
    question = f"The groups differ in {' or '.join(differing)} by {amount}."
    return Power(table.reset_index(drop=True), people_needed(gap / narrowest), notes, question)


def _varied(
    table: pd.DataFrame,
    setup: Setup,
    model: str | Learner | None,
    parameter: str | None,
    truth: Mapping[str, Prior],
) -> tuple[Learner, Parameter]:
    """The learner, and the parameter that differs, with its spread within a group."""
    task, source = (
        read(table, setup, schedules=True).task,
        replace(setup, priors={**setup.priors, **truth}),
    )
    built = source.models(model or setup.learners(None, task.lacks)[0], task)[0]
    parameters = {p.name: p.in_units(task.width) for p in built.parameters}
    if (name := parameter or next(iter(parameters))) not in parameters:
        raise unknown_name("parameter", name, parameters)
    if not parameters[name].spread:
        raise ApophanyError(f"{name} must vary between people: give it a spread.")
    return built.learner, parameters[name]


def t_test_power(effect_size: np.ndarray | float, people: np.ndarray) -> np.ndarray:
    """The chance that a two-sided test of two equal groups finds the difference, with its sign."""
    freedom = 2 * people - 2
    shift = (effect_size * np.sqrt(people / 2)).clip(max=30)
    # The distribution function underflows to NaN where power is all but certain.
    return 1 - np.nan_to_num(nctdtr(freedom, shift, stdtrit(freedom, 1 - ALPHA / 2)))


def people_needed(effect_size: float) -> float:
    """People a group for the wanted power; infinite past 100,000."""
    enough = _GROUP_SIZES[t_test_power(effect_size, _GROUP_SIZES) >= WANTED_POWER]
    return float(enough[0]) if len(enough) else np.inf


def _effect_size(pairs: np.ndarray, difference: float, spread: float) -> float:
    truth, estimate = (pairs - pairs.mean(0)).T
    slope = max(truth @ estimate / (truth @ truth + 1e-12), 1e-9)
    error = ((estimate - slope * truth) ** 2).sum() / (len(pairs) - 2)
    return slope * abs(difference) / np.sqrt((slope * spread) ** 2 + error)


def _design(
    tasks: Sequence[str] | Mapping[str, pd.DataFrame],
    name: str,
    setup: Setup,
    trials: int,
    people: int,
    seed: int,
) -> pd.DataFrame:
    if not isinstance(tasks, Mapping):
        return generate_task(name, trials, people, seed=seed)
    long = [
        pd.DataFrame(session.rows)
        .head(trials)
        .assign(subject=session.subject, session=session.label)
        for session in read(tasks[name], setup, schedules=True).sessions
        if len(session) >= trials > 0
    ]
    if not long:
        raise ApophanyError(f"No session of '{name}' has {trials} trials.")
    return pd.concat(long)
