"""Whether fitting gives back the parameters, and the model, that made the data."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from apophany.behaviour.analysis.simulation import simulate_model
from apophany.behaviour.display import Displayed
from apophany.behaviour.inference.fitting import (
    Journal,
    Progress,
    check_size,
    fit_sessions,
    fitted_by_all,
)
from apophany.behaviour.inference.posterior import SCORES
from apophany.behaviour.inference.results import QUANTILES
from apophany.behaviour.model import Model, Models, Setup
from apophany.behaviour.parameters import Prior, to_line
from apophany.behaviour.tasks.reading import read
from apophany.errors import ApophanyError

GOOD_RECOVERY = 0.85


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Displayed):
    """How well fitting gives back what was simulated.

    Args:
        parameters: Each true value beside its estimate under the true model.
        scores: Every simulated person's scores under every model, with their `true_model`.
        notes: What to know before quoting the results.
    """

    parameters: pd.DataFrame
    scores: pd.DataFrame
    notes: list[str]

    def summary(self) -> pd.DataFrame:
        """Correlation, bias and error on the log or logit scale, and how often 90% intervals cover.

        A parameter that was the same for everyone has no correlation.
        """
        rows = []
        for (model, name), part in self.parameters.groupby(["model", "parameter"], sort=False):
            truth, estimate = to_line(part[["truth", "estimate"]].T, part["link"].iloc[0])
            # Stored draws are float32, so a fixed parameter covers itself only to that accuracy.
            slack = 1e-6 * part["truth"].abs()
            covered = part["truth"].between(part["lower"] - slack, part["upper"] + slack)
            with np.errstate(invalid="ignore"):
                errors = np.where(estimate == truth, 0.0, estimate - truth)
                varies = np.ptp(truth) > 1e-6 and np.ptp(estimate) > 1e-6
            rows.append(
                {
                    "model": model,
                    "parameter": name,
                    "correlation": np.corrcoef(truth, estimate)[0, 1] if varies else np.nan,
                    "coverage": covered.mean(),
                    "bias": errors.mean(),
                    "rmse": np.sqrt((errors**2).mean()),
                }
            )
        return pd.DataFrame(rows)

    @property
    def confusion(self) -> pd.DataFrame:
        """For each true model (rows), the share of people for whom each model has most evidence."""
        best = self.scores.loc[self.scores.groupby("subject")["log_evidence"].idxmax()]
        models = self.scores["model"].unique()
        shares = pd.crosstab(best["true_model"], best["model"], normalize="index")
        return shares.reindex(index=models, columns=models, fill_value=0.0)

    def findings(self) -> list[str]:
        """Whether each model's main parameter, its first that varies, comes back."""
        main = self.summary().dropna(subset="correlation").drop_duplicates("model")
        return [
            f"{name} of '{model}' comes back at r = {r:.2f}"
            + (
                f", which is under {GOOD_RECOVERY}: too poor to rank people by"
                * (r < GOOD_RECOVERY)
            )
            + f". Its 90% intervals cover {coverage:.0%}."
            for model, name, r, coverage in main.iloc[:, :4].itertuples(False)
        ]

    def headline(self) -> str:
        return f"Recovery (simulated participants: {self.scores['subject'].nunique()})"


def recover(
    trials: pd.DataFrame,
    models: Models = None,
    people: int = 50,
    setup: Setup | None = None,
    *,
    truth: Mapping[str, Prior] | None = None,
    effective_draws: int | None = None,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
    journal: Journal | None = None,
) -> Recovery:
    """Simulate people from each model on the schedules of `trials`, and fit every model to them.

    Args:
        trials: A schedule from `generate_task`, or a table of real trials.
        models: Names or learners, or "all". By default, the task's first usual one.
        people: How many to simulate from each model. They are drawn from the priors.
        setup: The task and its settings. Its priors hold for both the simulation and the fit.
        truth: Priors for the simulation alone, which fix or move parameters.
        effective_draws: The least for each posterior. By default, the learner's own number.
        seed: The seed of the random numbers.
        executor: Where to run the sessions. By default, here and in turn.
        progress: Called with the posteriors done and their total.
        journal: Keeps each finished posterior, as for `fit`.
    """
    setup = setup or Setup()
    if people < 3:
        raise ApophanyError("Recovery needs at least 3 people.")
    task, schedules, problems = read(trials, setup, schedules=True)
    source = replace(setup, priors={**setup.priors, **(truth or {})})
    sources = source.models(models or setup.learners(None, task.lacks)[0], task)
    check_size(people * len(sources) ** 2)
    tables, truths = zip(
        *(simulate_model(m, schedules, people, seed) for m in sources), strict=True
    )
    _, sessions, unread = read(pd.concat(tables), setup, task=task)
    fitted = [Model.of(task, model.learner, setup.priors) for model in sources]
    options = effective_draws, seed, executor, progress, journal
    results, failed = fit_sessions([], fitted, sessions, *options)

    estimates, scores = [], []
    for model, session in product(fitted, fitted_by_all(results, sessions)):
        found, labels = results[model][session], (session.subject, model.name)
        bounds = np.quantile(found["draws"], list(QUANTILES.values()), 1).T
        estimates += [
            (*labels, p.name, p.link, *own) for p, own in zip(model.parameters, bounds, strict=True)
        ]
        scores.append((*labels, *found["scores"]))
    true = pd.concat(truths)
    origins = true[["subject", "model"]].drop_duplicates().rename(columns={"model": "true_model"})
    return Recovery(
        true.merge(
            pd.DataFrame(estimates, columns=["subject", "model", "parameter", "link", *QUANTILES])
        ),
        origins.merge(pd.DataFrame(scores, columns=["subject", "model", *SCORES])),
        [f"Not simulated. {p}" for p in problems] + [f"Left out. {p}" for p in unread + failed],
    )
