"""Candidate values of one parameter for every session, over which the sessions can be summed out.

A session's candidates are evenly spaced in the quantiles of a broad reference distribution, and
include its present value, so that any of them would have led to the same set. Moving the population
given the sets, and then choosing from each, is therefore exact (Neal, 2011, ensemble MCMC).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from apophany.behaviour.compiled import exp, lanes, log

CANDIDATES = 6


class Ensembles(NamedTuple):
    """Arrays are candidates × chains × sessions. A weight is the likelihood over the reference."""

    values: np.ndarray
    log_likelihoods: np.ndarray
    log_weights: np.ndarray

    @classmethod
    def around(
        cls,
        present: tuple[np.ndarray, np.ndarray],
        log_likelihood: Callable[[np.ndarray], np.ndarray],
        centres: np.ndarray,
        scale: float,
    ) -> Ensembles:
        """From the present values with their log likelihoods, and a logistic reference."""
        standard = (present[0] - centres) / scale
        shifts = np.arange(1, CANDIDATES)[:, None, None] / CANDIDATES
        quantiles = ((0.5 + 0.5 * np.tanh(standard / 2) + shifts) % 1).clip(1e-15, 1 - 1e-15)
        standard = np.concatenate([standard[None], np.log(quantiles / (1 - quantiles))])
        values = centres + scale * standard
        found = np.array([present[1], *map(log_likelihood, values[1:])])
        return cls(values, found, found + np.abs(standard) + 2 * np.log1p(np.exp(-abs(standard))))

    def log_marginal(self, means: np.ndarray, sds: np.ndarray) -> np.ndarray:
        """For each chain, under a population with these sessions' means and this sd."""
        found: np.ndarray = _log_marginal(self.values, self.log_weights, means, sds)
        return found

    def choose(
        self, means: np.ndarray, sds: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A candidate for each session under that population, and its log likelihood."""
        scores = self.log_weights - 0.5 * ((self.values - means) / sds[:, None]) ** 2
        summed = np.exp(scores - scores.max(0)).cumsum(0)
        chosen = (summed < rng.random(means.shape) * summed[-1]).sum(0)[None]
        values, log_likelihoods = (np.take_along_axis(own, chosen, 0)[0] for own in self[:2])
        return values, log_likelihoods


@lanes
def _log_marginal(
    values: np.ndarray, log_weights: np.ndarray, means: np.ndarray, sds: np.ndarray
) -> np.ndarray:
    candidates, chains, sessions = values.shape
    found, scores = np.empty(chains), np.empty((candidates, sessions))
    for c in range(chains):
        top, total, bend = np.full(sessions, -np.inf), np.zeros(sessions), 0.5 / sds[c] ** 2
        for k in range(candidates):
            for s in range(sessions):
                scores[k, s] = log_weights[k, c, s] - bend * (values[k, c, s] - means[c, s]) ** 2
                top[s] = max(top[s], scores[k, s])
        for k in range(candidates):
            for s in range(sessions):
                total[s] += exp(scores[k, s] - top[s])
        for s in range(sessions):
            total[s] = top[s] + log(total[s])
        found[c] = total.sum() - sessions * log(sds[c])
    return found
