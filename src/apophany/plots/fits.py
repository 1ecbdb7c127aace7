"""Figures of fits, comparisons, group effects, recovery and power."""

from __future__ import annotations

from collections.abc import Collection
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from apophany import behaviour
from apophany.data.figures import literal
from apophany.plots.style import HEALTHY, NEUTRAL, PALETTE, legend_below, panels

if TYPE_CHECKING:
    from apophany.behaviour import Comparison, Fit, GroupFit, Power

_BASELINES = {"chance": "0.75", "baseline": "0.55"}
_COLOURS = (*PALETTE, "#8C564B", "#7F3FBF", "#BCBD22")
_LINES = ("-", "--", ":", "-.")
_MARKERS = "s^vDPX*<>"


def plot_comparison(comparison: Comparison) -> Figure:
    """Each model's held-out score beside its share of the population."""
    table = comparison.table[::-1]
    figure, ((scores, shares),) = panels(1, 2, 1.2 + 0.32 * len(table), sharey=True)
    names, palette = list(map(_words, table["model"])), _colours(comparison.descriptions)
    colours = [palette[model] for model in table["model"]]
    scores.errorbar(
        table["behind"], names, xerr=table["behind_se"].fillna(0), fmt="none", color=NEUTRAL
    )
    scores.scatter(table["behind"], names, color=colours, zorder=3)
    scores.axvline(0, color=NEUTRAL, linewidth=0.8, linestyle=":")
    if table["behind"].max() > 0.3:
        # One poor model would otherwise hide the differences between the rest.
        scores.set_xscale("symlog", linthresh=0.03)
        ticks = [t for t in (0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10) if t < 1.2 * table["behind"].max()]
        scores.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        lowest = (table["behind"] - table["behind_se"].fillna(0)).min()
        scores.set_xlim(lowest - 0.004, 1.5 * table["behind"].max())
    scores.set(
        title="Held-out responses", xlabel="Behind the best (log probability per response ± SE)"
    )
    bars = shares.barh(names, table["frequency"], color=colours)
    shares.bar_label(bars, [f" PXP {p:.2f}" for p in table["protected_exceedance"]], fontsize=9)
    shares.set(title="Random effects", xlabel="Estimated share of people", xlim=(0, 1.15))
    return figure


def plot_checks(fit: Fit) -> Figure:
    """The participants' behaviour against that of the fitted models."""
    checks, colours = (
        behaviour.predictive_checks(fit).groupby("check", sort=False),
        _colours(fit.models),
    )
    figure, (axes,) = panels(1, max(checks.ngroups, 1), 4.0)
    for panel, (_, check) in zip(axes, checks, strict=False):
        places = np.unique(check["at"])
        # Models that agree would hide each other, so each stands a little to one side.
        step = 0.5 * min(np.diff(places), default=1) / (len(colours) + 1)
        real = check[~check["source"].isin(colours)]
        panel.plot(real["at"], real["value"], "o-", color="black", label="participants")
        for place, (model, marker) in enumerate(zip(colours, cycle(_MARKERS))):
            curve = check[check["source"] == model]
            x = curve["at"] + step * (place + 1 if place % 2 else -place - 2) / 2
            panel.plot(
                x,
                curve["value"],
                marker=marker,
                ms=4,
                lw=0.8,
                color=colours[model],
                label=_words(model),
            )
            panel.vlines(x, curve["lower"], curve["upper"], color=colours[model], lw=0.8)
        panel.set(xlabel=check["x_label"].iloc[0], ylabel=check["y_label"].iloc[0])
        if (places % 1 == 0).all():
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    if checks.ngroups:
        legend_below(figure, axes[0], min(len(colours) + 1, 5))
    return figure


def plot_estimates(fit: Fit, model: str) -> Figure:
    """Every session's estimate and 90% interval, in order of size."""
    parts = fit.estimates[fit.estimates["model"] == model].groupby("parameter", sort=False)
    figure, axes = _grid(len(parts), 2.3)
    for panel, (name, part) in zip(axes, parts, strict=True):
        _by_rank(panel, part, fit.draws(model, str(name)).attrs["link"])
        panel.set_title(_words(name))
    return figure


def plot_session(fit: Fit, recording: int = 0) -> Figure:
    """The start of one session: each model's prediction, and how likely it found the responses."""
    rows = fit.tree["constant_data"]["of_recording"].to_numpy() == recording
    tables = {model: fit.trialwise(model)[rows].head(120) for model in fit.models}
    labels = {"prediction": "Prediction", "log_probability": "Log probability so far"}
    labels = {
        name: label for name, label in labels.items() if any(name in t for t in tables.values())
    }
    figure, axes = panels(len(labels), 1, 0.9 + 2.2 * len(labels), sharex=True)
    for panel, (name, label) in zip(axes[:, 0], labels.items(), strict=True):
        for (model, colour), line in zip(_colours(fit.models).items(), cycle(_LINES)):
            if name in (trials := tables[model]):
                values = (
                    trials[name].cumsum().ffill() if name == "log_probability" else trials[name]
                )
                panel.plot(trials["trial"], values, line, color=colour, lw=1, label=_words(model))
        panel.set_ylabel(label)
    seen = next((trials[n] for n in ("observation", "reward") if n in trials), None)
    if "prediction" in labels and seen is not None and pd.api.types.is_numeric_dtype(seen):
        axes[0, 0].plot(trials["trial"], seen, "x", color="0.65", ms=4, zorder=0)
        axes[0, 0].set_ylabel(f"Prediction (×: {seen.name})")
    subject, session = map(literal, fit.recordings.iloc[recording])
    axes[0, 0].set_title(f"Subject {subject:.40}, session {session:.40}")
    axes[-1, 0].set_xlabel("Trial")
    legend_below(figure, axes[-1, 0], min(len(tables), 5))
    return figure


def plot_effects(group: GroupFit) -> Figure:
    """Each effect's posterior median and 90% interval; or, with none, the shrunken estimates."""
    table = group.summary().dropna(subset="p_positive")[::-1]
    figure, ((panel,),) = panels(1, 1, 1.3 + 0.35 * len(table) if len(table) else 3)
    panel.set_title(_words(group.headline()))
    if table.empty:
        name = group.tree.attrs["parameter"]
        link = group.table.set_index("parameter").loc[name, "link"]
        _by_rank(panel, group.shrunken[group.shrunken["parameter"] == name], link.iloc[0])
        panel.set_ylabel(f"Shrunken {_words(name)}")
        return figure
    panel.axvline(0, color=NEUTRAL, linewidth=0.8)
    panel.hlines(range(len(table)), table["lower"], table["upper"], color=HEALTHY)
    panel.plot(table["estimate"], range(len(table)), "o", color=HEALTHY)
    panel.set_yticks(range(len(table)), [f"{_words(term):.70}" for term in table["term"]])
    panel.set(xlabel="Posterior median and 90% interval", ylim=(-0.6, len(table) - 0.4))
    return figure


def plot_recovery(parameters: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """One model's estimates against the truth, from a `Recovery`'s parameters and summary."""
    summary = summary.dropna(subset="correlation")
    figure, axes = _grid(len(summary), 3.0)
    for panel, row in zip(axes, summary.itertuples(), strict=True):
        part = parameters[parameters["parameter"] == row.parameter]
        panel.vlines(part["truth"], part["lower"], part["upper"], color=HEALTHY, alpha=0.25)
        panel.plot(part["truth"], part["estimate"], ".", color=HEALTHY)
        panel.plot(*[np.sort(part["truth"])] * 2, color=NEUTRAL, linewidth=0.8)
        title = f"{_words(row.parameter)}\nr = {row.correlation:.2f}, coverage {row.coverage:.0%}"
        panel.set(xlabel="True", ylabel="Estimated")
        panel.set_title(title, fontsize=10)
        _scale(panel, part["link"].iloc[0], "xy")
    return figure


def plot_confusion(confusion: pd.DataFrame) -> Figure:
    """Which model wins, for the people simulated from each."""
    figure, ((panel,),) = panels(1, 1, 1.6 + 0.4 * len(confusion))
    panel.imshow(confusion, cmap="Blues", vmin=0, vmax=1, aspect=0.45)
    for (row, column), share in np.ndenumerate(confusion.to_numpy()):
        colour = "white" if share > 0.55 else "black"
        panel.text(column, row, f"{share:.0%}", ha="center", va="center", color=colour)
    ticks = range(len(confusion)), list(map(_words, confusion.index))
    panel.set_xticks(*ticks)
    panel.set_yticks(*ticks)
    panel.set(xlabel="Model with the most evidence", ylabel="True model")
    return figure


def plot_power(power: Power) -> Figure:
    """Power against the number of people, for each task and number of trials."""
    from apophany.behaviour.analysis.power import WANTED_POWER

    curves = power.curve(np.unique(np.geomspace(5, 500, 60).round()).tolist())
    tasks, lengths = list(curves["task"].unique()), sorted(curves["trials"].unique())[::-1]
    figure, ((panel,),) = panels(1, 1, 4.0)
    panel.axhline(WANTED_POWER, color=NEUTRAL, linewidth=0.8)
    for (task, trials), curve in curves.groupby(["task", "trials"]):
        colour = PALETTE[tasks.index(task) % len(PALETTE)]
        line = _LINES[lengths.index(trials) % len(_LINES)]
        label = f"{_words(task)}, {trials} trials"
        panel.plot(curve["people"], curve["power"], line, color=colour, label=label)
    panel.set(xlabel="People in each group", ylabel="Power", ylim=(0, 1.02))
    _scale(panel, "log", "x")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _words(name: object) -> str:
    return literal(str(name).replace("_", " "))


def _colours(models: Collection[str]) -> dict[str, str]:
    """By the order of fitting, so that a model has one colour throughout a report."""
    fitted = dict(zip((model for model in models if model not in _BASELINES), cycle(_COLOURS)))
    return {model: (fitted | _BASELINES)[model] for model in models}


def _by_rank(panel: Axes, estimates: pd.DataFrame, link: str) -> None:
    estimates = estimates.dropna(subset="estimate").sort_values("estimate")
    rank = 1 + np.arange(len(estimates))
    panel.vlines(rank, estimates["lower"], estimates["upper"], color=HEALTHY, alpha=0.35)
    panel.plot(rank, estimates["estimate"], ".", color=HEALTHY)
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    panel.set_xlabel("Session, by rank")
    _scale(panel, link, "y")


def _grid(count: int, row_height: float) -> tuple[Figure, np.ndarray]:
    columns = count if 0 < count <= 4 else 3
    rows = max(1, -(-count // columns))
    figure, axes = panels(rows, columns, rows * row_height)
    for unused in axes.flat[count:]:
        unused.remove()
    return figure, axes.flat[:count]


def _scale(panel: Axes, link: str, which: str) -> None:
    """Put positive parameters on a log axis with plain numbers."""
    for name in which if link == "log" else "":
        panel.set(**{f"{name}scale": "log"})
        axis = getattr(panel, f"{name}axis")
        decades = np.ptp(np.log10(axis.get_view_interval()))
        subs = (1,) if decades > 2.2 else (1, 3)
        axis.set_major_locator(LogLocator(subs=subs, numticks=6) if decades > 1 else MaxNLocator(4))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(NullLocator())
