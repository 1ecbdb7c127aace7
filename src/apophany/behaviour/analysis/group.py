"""Population inference: one hierarchical model over all of a model's parameters."""

from __future__ import annotations

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from os import cpu_count

import numpy as np
import pandas as pd
import xarray as xr

from apophany.behaviour.analysis.design import Design, design_of
from apophany.behaviour.analysis.effects import GroupFit
from apophany.behaviour.inference import fitting, lattice, restoring
from apophany.behaviour.inference.hierarchy import Hierarchy, Hyperprior
from apophany.behaviour.inference.likelihood import PARTS, GroupLikelihood
from apophany.behaviour.inference.population import (
    CHAINS,
    Population,
    sample_population,
)
from apophany.behaviour.inference.results import OUTDATED, Fit
from apophany.behaviour.learners.learner import Batched, Learner
from apophany.behaviour.model import Model, Setup
from apophany.behaviour.parameters import to_line
from apophany.behaviour.sessions import Arrays
from apophany.errors import ApophanyError

_STARTING_DRAWS = 300
# Below this many trials in all, threads would cost more than they save on a quick learner.
_THREADED_TRIALS = 40_000


def infer_group(
    fit: Fit,
    model: str | Learner | None = None,
    parameter: str | None = None,
    people: pd.DataFrame | None = None,
    *,
    groups: Sequence[str] = (),
    covariates: Sequence[str] = (),
    seed: int = 0,
    formula: str | None = None,
    effective_draws: int | None = None,
    hyperprior: Hyperprior | None = None,
    workers: int | None = None,
    progress: fitting.Progress | None = None,
) -> GroupFit:
    """Population means and sds, effects, and each person's shrunken estimates.

    All of the model's parameters are inferred together, from the trials' own likelihood. People
    who lack a predictor's value are left out, and named in the result's `notes`.

    Args:
        fit: The sessions' fit.
        model: A fitted model. By default `sticky` if it was fitted, or else the first.
        parameter: The one to report first, and to sample most finely. By default the model's
            first; "all" samples every one finely.
        people: A table with the column `subject`, and the predictors. Predictors may also be
            columns of the fitted trials that are constant within each session.
        groups: Columns whose groups are compared with the first: in alphabetical order, or in the
            order of a categorical column.
        covariates: Columns of numbers, whose effects are for one sd.
        seed: The seed of the random numbers.
        formula: Further predictors, such as "diagnosis * condition + paranoia". Text, and numbers
            with only two values, are groups.
        effective_draws: The least for each mean, effect and sd of `parameter`, however long that
            takes. By default 400 are aimed at, and 100 are required.
        hyperprior: The priors of the population's means, effects and sds.
        workers: Threads to use; by default, one a core. The result is the same.
        progress: Called with the sweeps done and the number now expected.
    """
    name = model.name if isinstance(model, Learner) else model
    name = name or ("sticky" if "sticky" in fit.models else fit.models[0])
    priors = fit.priors(name)
    varied = [own for own in priors if fit.draws(name, own).attrs["spread"]]
    shown = parameter if parameter not in (None, "all") else next(iter(varied or priors))
    assert shown
    if not fit.draws(name, shown).attrs["spread"]:
        raise ApophanyError(f"{shown} was fixed in this fit, so it cannot differ between people.")
    design_of(fit.descriptors, people, formula, groups, covariates)  # refuse before the long work
    task, notes = restoring.task_of(fit), []
    learner = model if isinstance(model, Learner) else restoring.learner_of(fit, task, name)
    if fit.outdated:
        fit = _refitted(fit, learner, seed, progress)
        task, priors = restoring.task_of(fit), fit.priors(name)
        notes = [f"{OUTDATED} Its stored trials were refitted ({task.describe()})."]
        notes += [f"Left out. {problem}" for problem in fit.problems]
    fitted = fit.has_posterior(name)
    design = design_of(fit.descriptors[fitted], people, formula, groups, covariates)
    notes += [
        f"Left out. Subject {subject}, session {session}: it has no posterior under '{name}'."
        for subject, session in fit.recordings[~fitted].itertuples(False)
    ]
    # The sampler wants each person's sessions side by side.
    person = pd.factorize(fit.recordings.loc[design.matrix.index, "subject"])[0]
    order = np.argsort(person, kind="stable")
    design = design._replace(matrix=design.matrix.iloc[order])
    kept = design.matrix.index.to_numpy()

    built, sessions = Model.of(task, learner, priors), restoring.sessions_of(fit, task)
    inputs, free = [sessions[r].inputs for r in kept], [p.name for p in built.free]
    hierarchy = Hierarchy(
        design.matrix.to_numpy(), person[order], len(free), hyperprior or Hyperprior()
    )
    points, log_likelihoods = _stored_draws(fit, built, [s.inputs for s in sessions], kept)
    trials = sum(len(own["starts"]) for own in inputs)
    batched = learner.update if isinstance(learner.update, Batched) else None
    many = trials > _THREADED_TRIALS or learner.slow
    threads = (workers or cpu_count() or 1) if many and batched else 1
    exact = GroupLikelihood(built, inputs, 1)(points[:1])
    if np.median(np.abs(exact - log_likelihoods[:1])) > 0.05:
        raise ApophanyError(f"The code of '{name}' has changed since this fit. Fit it again.")
    short = batched is not None and trials <= batched.exact_up_to * len(inputs)
    rng, slow = np.random.default_rng(seed), built.learning * (learner.slow and not short)
    grids = lattice.lattices(points[:, :slow], rng) if 0 < slow <= lattice.MOST_PARAMETERS else None
    with ThreadPoolExecutor(threads) if threads > 1 else nullcontext() as pool:
        found = sample_population(
            hierarchy,
            GroupLikelihood(built, inputs, CHAINS, pool.map if pool else map, grids),
            points,
            log_likelihoods,
            rng,
            focus=range(len(free)) if parameter == "all" else [free.index(shown)],
            slow=slow,
            least_draws=effective_draws or 0,
            progress=progress,
        )
    if unsettled := [own for own, done in zip(free, found.converged, strict=True) if not done]:
        named = f"{', '.join(unsettled)} (R-hat up to {found.r_hat.max():.2f})"
        if shown in unsettled or parameter == "all":
            raise ApophanyError(
                f"The chains did not converge on {named}. Fit again with some of these fixed, or "
                "under narrower priors."
            )
        notes.append(
            f"The chains had converged on {shown} before they did on {named}, which the results "
            "therefore leave out. To wait for one, ask for it as the parameter."
        )
    notes += design.notes + [doubt for doubt in [fit.doubt(name, shown)] if doubt]
    return GroupFit(_tree(fit, built, shown, design, hierarchy, found), notes)


def _refitted(fit: Fit, learner: Learner, seed: int, progress: fitting.Progress | None) -> Fit:
    """A fit of version 0.1 afresh, with the scale and the priors that its user had chosen."""
    settings, chosen = (
        json.loads(fit.tree.attrs["settings"]),
        json.loads(fit.tree.attrs["outdated"]),
    )
    setup = Setup(settings["response"], settings["timing"], chosen["scale"])
    built = Model.of(replace(restoring.task_of(fit), scale=(0.0, 1.0)), learner, {})
    priors, widths = (
        fit.priors(learner.name),
        fit.trials.query("trial == 1")["scale_width"].to_numpy(),
    )
    for p in built.parameters:
        if p.name in priors:
            # A prior that the user set has the same median in every session, whatever its scale.
            medians = fit.tree["prior_medians"][f"{learner.name}_{p.name}"].to_numpy()
            default = p.median * widths ** float(p.units)
            if np.allclose(medians, default, 1e-4, 0) and np.ravel(priors[p.name])[1] == p.spread:
                del priors[p.name]
    setup = replace(setup, priors=priors)
    return fitting.fit(fit.trials, learner, setup, seed=seed, progress=progress)


def _stored_draws(
    fit: Fit, model: Model, sessions: list[Arrays], kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Some of each session's own draws in prior sds, and their log likelihoods."""
    points = []
    for p in (own.in_units(model.task.width) for own in model.free):
        values = fit.draws(model.name, p.name).to_numpy()[0, :_STARTING_DRAWS, kept].T
        points.append((to_line(values, p.link) - to_line(p.median, p.link)) / p.spread)
    parts = fit.tree["log_likelihood"][f"{model.name}_{model.responses[0].answer}"].to_numpy()
    counts = [min(PARTS, inputs["scored"].sum()) for inputs in sessions]
    sums = np.add.reduceat(parts[0, :_STARTING_DRAWS], np.cumsum([0, *counts[:-1]]), 1, float)
    return np.stack(points, 1), sums[:, kept]


def _tree(
    fit: Fit, model: Model, shown: str, design: Design, hierarchy: Hierarchy, found: Population
) -> xr.DataTree:
    """The draws on the parameters' log or logit scales, in the data's units."""
    free = [p.in_units(model.task.width) for p in model.free]
    centres = np.array([to_line(p.median, p.link) for p in free])
    spreads, kept = np.array([p.spread for p in free]), design.matrix.index.to_numpy()
    effects, sds = found.effects * spreads[:, None], found.sds * spreads[:, None]
    effects[..., 0] += centres
    each, variables = ("chain", "draw", "parameter"), {"sd_people": sds[..., 0]}
    if hierarchy.terms > 1:
        variables = {"mean": effects @ design.matrix.to_numpy().mean(0)} | variables
    if hierarchy.levels > 1:
        between, within = np.moveaxis(sds**2, -1, 0)
        # A session's own posterior variance, with the fitting prior's share taken out.
        own = [to_line(fit.draws(model.name, p.name).to_numpy()[0][:, kept], p.link) for p in free]
        error = 1 / (1 / np.median(np.var(own, 1), 1) - spreads**-2).clip(1e-3 * spreads**-2)
        variables["sd_sessions"] = sds[..., 1]
        variables["reliability"] = between / (between + within)
        variables["observed_reliability"] = between / (between + within + error)
    coords = {
        "chain": np.arange(CHAINS),
        "parameter": np.array([p.name for p in free], object),
        "link": ("parameter", np.array([p.link for p in free], object)),
    }
    population = xr.Dataset(
        {"effect": ((*each, "term"), effects)} | {name: (each, v) for name, v in variables.items()},
        coords
        | {
            "draw": np.arange(effects.shape[1]),
            "term": design.matrix.columns.to_numpy(object),
            "meaning": ("term", np.array(design.meanings, object)),
        },
    )
    values = (found.points * spreads[:, None] + centres[:, None]).astype(np.float32)
    labels = fit.recordings.iloc[kept]
    shrunken = xr.Dataset(
        {"value": ((*each, "recording"), values)},
        coords | {name: ("recording", labels[name].to_numpy(object)) for name in labels},
    )
    link = next(p.link for p in free if p.name == shown)
    counts = f"participants: {len(hierarchy.firsts)}; sessions: {len(kept)}"
    headline = f"{model.name}: {'' if link == 'identity' else link + ' '}{shown} ({counts})"
    root = xr.Dataset(attrs={"headline": headline, "model": model.name, "parameter": shown})
    posterior = population.sel(parameter=shown).drop_vars(["parameter", "link", "meaning"])
    groups = {
        "/": root,
        "posterior": posterior,
    }
    for name, group in (("population", population), ("shrunken", shrunken)):
        groups[name] = group.isel(parameter=found.converged)
    return xr.DataTree.from_dict(groups)
