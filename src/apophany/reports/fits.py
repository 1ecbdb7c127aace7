"""The pages of a fit, a comparison, a population, a recovery and a power analysis.

Each leads with its finding in words, and explains its models and columns.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from apophany import behaviour
from apophany.plots import fits as figures
from apophany.reports.page import Block, Bullets, Picture, Rows, Section, Tiles, write_page

if TYPE_CHECKING:
    from pandas import DataFrame

    from apophany.behaviour import Comparison, Fit, GroupFit, Power, Recovery

_MOST_ROWS = 3000
_CAUTION = "This is a research tool; it says nothing about any one person's health."
_COLUMNS = {
    "held_out": "Log probability a response, when each tenth of a session is predicted from the "
    "other nine. Higher is better.",
    "behind": "How far that is below the best model's.",
    "behind_se": "The standard error of that gap: over people, or over held-out parts if there are "
    "fewer than five people.",
    "wins": "The share of people whom the model predicts best.",
    "log_evidence": "The log probability of all responses, with the parameters integrated out.",
    "frequency": "The estimated share of the population that uses the model.",
    "PXP": "The protected exceedance probability: that the model is the most common one, allowing "
    "that all may be equally common.",
    "information": "The share of the prior's variance that a session's trials remove. Near 0, the "
    "estimates are mostly the prior.",
    "p_positive": "The posterior probability that the effect is above zero.",
    "r_hat": "Near 1 when the chains agree.",
    "ess": "The number of independent draws that the chains are worth.",
    "correlation": "Between the estimates and the truth, on the log or logit scale.",
    "coverage": "The share of 90% intervals that hold the truth.",
    "rmse": "The root mean square error, on the log or logit scale.",
    "recovery": "The correlation between the estimates and the truth.",
    "effect_size": "The groups' expected difference, in sds of the estimates.",
    "people": "The number needed in each group, with the simulation's own 90% interval beside it.",
}


def write_fit(fit: Fit, path: Path) -> None:
    comparison, summary = behaviour.compare(fit), fit.summary()
    counts = {
        "Participants": fit.recordings["subject"].nunique(),
        "Sessions": len(fit.recordings),
        "Problems": len(fit.problems),
        "Responses scored": int(fit.scores["responses"].sum()) // len(fit.models),
    }
    blocks: list[Block] = [Tiles(counts), f"Read as: {fit.tree.attrs['description']}. {_CAUTION}"]
    blocks += [Section("Which model fits best", _comparison(comparison)), *_notes(fit.notes)]
    checks = "Black: the participants. Colours: ten sets of answers drawn from each model."
    example = "The start of the first session. Higher is a better prediction."
    pictures = [
        Picture.of(figures.plot_checks(fit), checks),
        Picture.of(figures.plot_session(fit), example),
    ]
    blocks.append(Section("Do the models behave as the participants did", pictures))
    if not (measures := fit.measures.iloc[:, 2:]).empty:
        table = measures.agg(["mean", "std"]).T.reset_index(names="measure")
        rows = Rows.of(table, "The mean and the sd over sessions", folded=len(table) > 15)
        blocks.append(Section("Model-free measures", [rows]))
    for model in fit.models:
        own = fit.estimates[fit.estimates["model"] == model].drop(columns="model")
        overall = summary[summary["model"] == model].drop(columns="model")
        caption = "The posterior" if len(fit.recordings) == 1 else "The estimates over sessions"
        content: list[Block] = [comparison.descriptions[model], *_explained(overall, caption)]
        if len(fit.recordings) > 1:
            figure = figures.plot_estimates(fit, model)
            content.append(Picture.of(figure, "Posterior medians and 90% intervals."))
            content += [Rows.of(own, "Every estimate", folded=True)] * (len(own) <= _MOST_ROWS)
        blocks.append(Section(f"Estimates: {model}", content))
    write_page(path, "Models fitted to behaviour", " ".join(comparison.verdict), blocks)


def write_comparison(comparison: Comparison, path: Path) -> None:
    write_page(path, "Which model fits best", " ".join(comparison.verdict), _comparison(comparison))


def write_group(group: GroupFit, path: Path) -> None:
    first, *others = group.findings()
    terms, caption = group.summary(), "On the log or logit scale, with 90% intervals"
    blocks: list[Block] = [Bullets(others)] * bool(others)
    blocks += [f"{group.headline()}. {_CAUTION}", *_notes(group.notes)]
    blocks += [Picture.of(figures.plot_effects(group))]
    blocks += _explained(terms.drop(columns="meaning"), caption)
    blocks += [Rows.of(terms[["term", "meaning"]], "The same in words")]
    every = [
        Rows.of(own.drop(columns=["parameter", "link", "meaning"]), f"{name} ({link})", folded=True)
        for (name, link), own in group.table.groupby(["parameter", "link"], sort=False)
    ]
    blocks.append(Section("Every parameter", every))
    if len(group.shrunken) <= _MOST_ROWS:
        words = (
            "Each estimate borrows from the population. Use the effects above, not tests on these."
        )
        rows = Rows.of(group.shrunken, "In the data's units", folded=True)
        blocks.append(Section("Shrunken estimates", [words, rows]))
    write_page(path, "The population", first, blocks)


def write_recovery(recovery: Recovery, path: Path) -> None:
    confusion, people = recovery.confusion, recovery.parameters
    fixed = people[people["lower"] == people["upper"]]["parameter"].unique()
    held = f"{', '.join(fixed)} fixed and the rest" if len(fixed) else "every parameter"
    blocks: list[Block] = [
        f"Simulated participants, fitted with {held} free.",
        *_notes(recovery.notes),
    ]
    if len(confusion) > 1:
        blocks.append(Section("Model recovery", [Picture.of(figures.plot_confusion(confusion))]))
    for model, own in recovery.summary().groupby("model", sort=False):
        figure = figures.plot_recovery(people[people["model"] == model], own)
        content = [Picture.of(figure, "Bars are 90% intervals."), *_explained(own)]
        blocks.append(Section(f"Parameter recovery: {model}", content))
    write_page(path, recovery.headline(), " ".join(recovery.findings()), blocks)


def write_power(power: Power, path: Path) -> None:
    blocks = [*_notes(power.notes), Picture.of(figures.plot_power(power))]
    blocks += _explained(power.table, power.headline())
    write_page(path, "Power analysis", " ".join(power.findings()), blocks)


def _comparison(comparison: Comparison) -> list[Block]:
    risk = f"The risk that all models are equally common is {comparison.omnibus_risk:.2g}"
    figure = Picture.of(figures.plot_comparison(comparison))
    blocks = [figure, *_explained(_narrowed(comparison.table), risk)]
    if comparison.by_group is not None:
        blocks.append(Rows.of(_narrowed(comparison.by_group), "Within each group"))
    return [*blocks, Rows(("Model", "What it does"), list(comparison.descriptions.items()))]


def _narrowed(scores: DataFrame) -> DataFrame:
    # At the page's edge, 1.7e-30 would lose its exponent.
    return scores.rename(columns={"protected_exceedance": "PXP"}).round({"PXP": 3})


def _explained(table: DataFrame, caption: str = "") -> list[Block]:
    meanings = [(name, _COLUMNS[name]) for name in table.columns if name in _COLUMNS]
    key = Rows(("Column", "Meaning"), meanings, "What the columns mean", folded=True)
    return [Rows.of(table, caption), key]


def _notes(notes: list[str]) -> list[Block]:
    return [Section("Notes", [Bullets(notes)])] if notes else []
