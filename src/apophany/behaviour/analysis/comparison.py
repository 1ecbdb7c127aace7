"""Which model accounts for the participants best."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import (
    digamma,
    entr,
    expit,
    gammainc,
    gammaincinv,
    gammaln,
    logsumexp,
    softmax,
    stdtrit,
)

from apophany.behaviour.analysis.design import MAX_LEVELS, complete, known_of
from apophany.behaviour.display import Displayed
from apophany.behaviour.inference.results import OUTDATED, Fit
from apophany.errors import ApophanyError

BASELINES = ("chance", "baseline")
# With fewer people than this, standard errors are over the held-out parts of their sessions.
_FEW_PEOPLE = 5


class Lead(NamedTuple):
    """How far the best model is ahead of another, and whether its 95% interval excludes zero."""

    size: float
    clear: bool


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """Models from best to worst on held-out trials, with chance and a simple baseline among them.

    Args:
        table: `held_out` is the mean over people of the log probability a held-out response,
            `behind` its distance from the best with a paired standard error, and `wins` the share
            of people whom the model predicts best. `frequency` is the model's estimated share of
            the population, and `protected_exceedance` the probability that it is the most common.
        omnibus_risk: The probability that all models are equally common.
        people: The number of participants.
        winner: The model that predicts best, if it clearly beats chance and the baseline.
        verdict: The result in sentences.
        descriptions: Each model in a sentence.
        by_group: `table` within each group, if groups were named.
        p_same: The probability that the models are equally common in every group.
    """

    table: pd.DataFrame
    omnibus_risk: float
    people: int
    winner: str | None = None
    verdict: list[str] = field(default_factory=list)
    descriptions: dict[str, str] = field(default_factory=dict)
    by_group: pd.DataFrame | None = None
    p_same: float | None = None

    def summary(self) -> pd.DataFrame:
        """`table` or, if groups were named, `by_group`."""
        return self.table if self.by_group is None else self.by_group

    def findings(self) -> list[str]:
        return self.verdict

    def headline(self) -> str:
        return f"Comparison (participants: {self.people}; omnibus risk: {self.omnibus_risk:.2g})"


def compare(*fits: Fit, people: pd.DataFrame | None = None, group: str | None = None) -> Comparison:
    """Compare the models of one fit, or of several fits of the same trials.

    A person is taken to use one model throughout, so their sessions' evidence is summed.

    Args:
        *fits: The fits.
        people: A table with the columns `subject` and `group`, unless the trials had the latter.
        group: A column of groups, between which to compare how common each model is.
    """
    if not fits or not all(_same_trials(fit, fits[0]) for fit in fits):
        raise ApophanyError(
            "These fits are not of the same trials, read in the same way, so their scores do not "
            "compare."
        )
    models = [model for fit in fits for model in fit.models]
    if len(set(models)) < len(models):
        raise ApophanyError(f"A comparison needs different models, but has: {', '.join(models)}.")
    scores = _scores(fits)
    table, risk, leads, _ = _ranked(scores)
    winner, verdict = _verdict(table, leads)
    verdict += [f"{OUTDATED} It has no baselines: fit the trials again."] * fits[0].outdated
    if unshared := len(fits[0].recordings) - scores["recording"].nunique():
        verdict.append(f"Sessions that some model could not fit are not counted: {unshared}.")
    descriptions = {k: v for fit in fits for k, v in json.loads(fit.tree.attrs["models"]).items()}
    by_group, p_same = None, None
    if group:
        by_group, p_same, sentences = _between_groups(scores, fits[0].descriptors, people, group)
        verdict += sentences
    count = scores["subject"].nunique()
    return Comparison(table, risk, count, winner, verdict, descriptions, by_group, p_same)


def _scores(fits: tuple[Fit, ...]) -> pd.DataFrame:
    """A row for each model and held-out part, of the sessions that every model has fitted.

    The baselines are the first fit's.
    """
    frames = []
    for fit in fits:
        stored = fit.tree["comparison"].to_dataset()
        stored = stored if fit is fits[0] else stored.sel(model=fit.models)
        parts = stored["held_out_parts"].notnull().sum("part")
        shares = {name: stored[name] / parts for name in ("responses", "log_evidence")}
        frames.append(stored[["held_out_parts"]].assign(shares).to_dataframe().reset_index())
    scores = pd.concat(frames).dropna().rename(columns={"held_out_parts": "held_out"})
    models = scores.groupby("recording")["model"].transform("nunique")
    if not (shared := models == scores["model"].nunique()).any():
        raise ApophanyError("No session has been fitted under all of these models.")
    return scores[shared]


def _ranked(scores: pd.DataFrame) -> tuple[pd.DataFrame, float, dict[str, Lead], float]:
    """The table, the omnibus risk, the best model's leads, and the evidence for random effects."""

    def per_response(units: list[str]) -> pd.DataFrame:
        sums = scores.groupby([*units, "model"])[["held_out", "responses"]].sum()
        return (sums["held_out"] / sums["responses"]).unstack()

    held_out = per_response(["subject"])
    evidence = scores.groupby(["subject", "model"])["log_evidence"].sum().unstack()
    best = held_out.mean().idxmax()
    units = held_out if len(held_out) >= _FEW_PEOPLE else per_response(["recording", "part"])
    behind, errors = held_out.mean().max() - held_out.mean(), units.rsub(units[best], axis=0).sem()
    frequency, exceedance, risk, differing = random_effects(evidence.to_numpy())
    table = pd.DataFrame(
        {
            "held_out": held_out.mean(),
            "behind": behind,
            "behind_se": errors,
            "wins": held_out.eq(held_out.max(axis=1), axis=0).mean(),
            "log_evidence": evidence.sum(),
            "frequency": frequency,
            "protected_exceedance": (1 - risk) * exceedance + risk / len(frequency),
        }
    )
    clear = behind > stdtrit(len(units) - 1, 0.975) * errors
    leads = {str(name): Lead(size, bool(clear[name])) for name, size in behind.items()}
    return table.sort_values("behind").reset_index(), risk, leads, differing


def _verdict(table: pd.DataFrame, leads: dict[str, Lead]) -> tuple[str | None, list[str]]:
    best, *others = table["model"]
    if not leads.keys() >= set(BASELINES):
        return None, ["No winner can be named."]
    if unbeaten := [name for name in BASELINES if not leads[name].clear]:
        what = "chance" if unbeaten[0] == "chance" else "the simple baseline"
        return None, [
            f"No winner: no model predicts held-out responses clearly better than {what}."
        ]
    margins = " and ".join(f"{name} by {leads[name].size:.3g}" for name in BASELINES[::-1])
    sentences = [
        f"'{best}' predicts held-out responses best.",
        f"In log probability a response, it beats {margins}.",
    ]
    if tied := [f"'{name}'" for name in others if not leads[name].clear]:
        sentences.append(f"It cannot be told apart from {', '.join(tied)}.")
    elif others[0] not in BASELINES:
        sentences.append(f"It is clearly ahead of '{others[0]}', by {leads[others[0]].size:.3g}.")
    return best, sentences


def _between_groups(
    scores: pd.DataFrame, sessions: pd.DataFrame, people: pd.DataFrame | None, group: str
) -> tuple[pd.DataFrame, float, list[str]]:
    """One set of frequencies, or one for each group (Rigoux and colleagues, 2014)?"""
    known, notes = complete(sessions, known_of(sessions, people, [group]))
    labels = known[group]
    if not 2 <= labels.nunique() <= MAX_LEVELS:
        raise ApophanyError(f"'{group}' must have 2 to {MAX_LEVELS} groups.")
    if (labels.groupby(sessions["subject"]).nunique() > 1).any():
        raise ApophanyError(
            f"'{group}' varies within people. Fit and compare each condition alone."
        )
    scores = scores[scores["recording"].isin(labels.index)]
    tables, apart, sentences = [], 0.0, []
    for label, own in scores.groupby(labels.loc[scores["recording"]].to_numpy()):
        table, _, leads, evidence = _ranked(own)
        tables.append(table.assign(group=str(label))[["group", *table]])
        winner, apart = _verdict(table, leads)[0], apart + evidence
        sentences.append(f"Best for {group} {label}: " + (f"'{winner}'." if winner else "none."))
    p_same = float(expit(_ranked(scores)[3] - apart))
    same = f"The probability that all groups use the models equally often is {p_same:.2g}."
    return pd.concat(tables, ignore_index=True), p_same, [*sentences, same, *notes]


def random_effects(log_evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Frequencies, exceedance probabilities, omnibus risk and evidence, from people × models.

    The variational scheme of Stephan and colleagues (2009), with the risk of Rigoux and
    colleagues (2014), under a uniform prior on the frequencies.
    """
    models = log_evidence.shape[1]
    counts = np.ones(models)
    for _ in range(10_000):
        shares = softmax(log_evidence + digamma(counts), axis=1)
        previous, counts = counts, 1 + shares.sum(0)
        if np.abs(counts - previous).max() < 1e-8:
            break
    differing = (shares * log_evidence + entr(shares)).sum()
    differing += gammaln(counts).sum() - gammaln(counts.sum()) + gammaln(models)
    equal = (logsumexp(log_evidence, 1) - np.log(models)).sum()
    # A Dirichlet is a set of gammas: integrate, over each one's quantiles, that the rest are less.
    quantiles = gammaincinv(counts[:, None], (np.arange(2000) + 0.5) / 2000)
    less = gammainc(counts[:, None, None], quantiles)
    less[np.diag_indices(models)] = 1
    exceedance = less.prod(0).mean(1)
    risk = float(expit(equal - differing))
    return counts / counts.sum(), exceedance / exceedance.sum(), risk, float(differing)


def _same_trials(one: Fit, other: Fit) -> bool:
    alike = all(
        one.tree.attrs.get(k) == other.tree.attrs.get(k) for k in ("task", "settings", "outdated")
    )
    unread = ["change_point", "better_option", "run", "onset"]
    trials = [fit.trials.drop(columns=unread, errors="ignore") for fit in (one, other)]
    return one is other or (alike and trials[0].equals(trials[1]))
