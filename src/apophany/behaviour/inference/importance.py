"""Adaptive importance sampling of one session's posterior, under standard normal priors.

It needs no gradients and no smoothness, and gives the evidence with the draws. Each round adds
proposals where weight has gathered, and every draw is weighted against the mixture of all proposals
so far (Cornuet, Marin, Mira and Robert, 2012). The same draws serve the posterior without each part
of the session. Where Pareto k says that they do not, further rounds fit that posterior itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apophany.behaviour.compiled import exp, lanes, log
from apophany.behaviour.inference.likelihood import LANES
from apophany.behaviour.inference.results import MOST_PARETO_K

_FREEDOM = 8.0
# A held-out part needs this share of the posterior's effective draws.
_PART_SHARE = 0.15
# Far from the posterior, a run must be reused more often before its worth shows.
_SEARCHING = 2
_THIN_PLACES = 3  # a target's local proposals in each round
_MOST_RUNS, _MOST_ROUNDS = 300_000, 300


@dataclass(frozen=True)
class Sample:
    """Weighted draws: `points` is parameters × draws, and `parts` each part's log likelihood.

    `held_out` is the log probability of each part given the others, and `pareto_k` the worst of
    their diagnostics and the posterior's own.
    """

    points: np.ndarray
    parts: np.ndarray
    log_weights: np.ndarray
    log_evidence: float
    held_out: np.ndarray
    effective_draws: float
    pareto_k: float
    runs: int


class _Proposals(NamedTuple):
    """Student's t distributions: centres, Cholesky factors, and the runs drawn from each."""

    centres: np.ndarray
    factors: np.ndarray
    counts: np.ndarray


def log_sum_exp(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    # SciPy's costs a hundred times more on arrays this small.
    top = values.max(axis, keepdims=True)
    return np.log(np.exp(values - top).sum(axis)) + top.squeeze(axis)


def resample(log_weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Indices of `count` equally weighted draws, taken systematically."""
    summed = np.exp(log_weights - log_weights.max()).cumsum()
    return np.searchsorted(summed, (rng.random() + np.arange(count)) * (summed[-1] / count))


def sample(
    log_likelihood: Callable[[np.ndarray], np.ndarray],
    size: int,
    effective_draws: int,
    rng: np.random.Generator,
    shared: int = 0,
    reuses: int = 1,
) -> Sample:
    """Draw until the posterior and each held-out score are sound.

    `log_likelihood` takes size × reuses × runs to parts × reuses × runs. The reuses of a run have
    their first `shared` parameters in common, and count as one draw in every diagnostic.
    """
    if not size:
        parts = log_likelihood(np.empty((0, 1, 1)))[:, 0]
        return Sample(np.empty((0, 1)), parts, np.zeros(1), parts.sum(), parts[:, 0], np.inf, 0, 1)
    step = LANES * (1 if reuses > 1 else 2 + size // 2)
    search = _Draws(log_likelihood, size, shared, reuses * (_SEARCHING if reuses > 1 else 1), rng)
    added = _search(search, step, effective_draws, rng)
    # The proposals were fitted to the search's draws, which would therefore weigh too little.
    draws = _Draws(log_likelihood, size, shared, reuses, rng)
    for round_ in range(_MOST_ROUNDS + 1):
        draws.add(added)
        last = round_ == _MOST_ROUNDS or draws.runs * reuses**0.5 > _MOST_RUNS
        targets = draws.log_weights[None]
        effective = draws.effective(targets)[0]
        if effective >= effective_draws or last:
            targets = draws.targets()
            wanted = effective_draws * np.append(1, np.full(len(draws.parts), _PART_SHARE))
            unsound = draws.effective(targets) < wanted
            if not unsound.any() or last:
                pareto_k = _pareto_k(draws.by_run(targets))
                if not (unsound := pareto_k > MOST_PARETO_K).any() or last:
                    break
            targets = targets[rng.permutation(np.flatnonzero(unsound))[:3]]
        # A posterior that has not yet been reached is approached in many small rounds.
        growth = 16 if draws.effective(targets).min() < 20 else 4
        added = _adapt(draws.points, targets, max(step, draws.runs // growth), rng)
    evidence = log_sum_exp(targets, 1) - math.log(reuses)
    return Sample(
        draws.points,
        draws.parts,
        draws.log_weights,
        float(evidence[0]),
        evidence[0] - evidence[1:],
        float(effective),
        float(pareto_k.max()),
        search.runs + draws.runs,
    )


def _search(draws: _Draws, step: int, effective_draws: int, rng: np.random.Generator) -> _Proposals:
    """Find the posterior, and return proposals that should give most of the draws wanted."""
    # A slow learner's runs are spent sparingly, and its reuses make up for that.
    size, lavish = len(draws.points), 1 if step == LANES else 2
    draws.add(_Proposals(np.zeros((1, size)), np.eye(size)[None], np.array([2 * lavish * step])))
    for _ in range(_MOST_ROUNDS):
        weights = draws.log_weights[None]
        if draws.effective(weights, by_run=False)[0] > 20 * size or draws.runs > _MOST_RUNS / 3:
            break
        draws.add(_adapt(draws.points, weights, max(step, draws.runs // 12), rng))
    targets = draws.targets()
    count = max(step, (4 * lavish - 1) * effective_draws + LANES)
    return _adapt(draws.points, np.vstack([targets[[0] * 3], targets[1:]]), count, rng)


class _Draws:
    """All draws so far, with each run's reuses side by side."""

    def __init__(
        self,
        log_likelihood: Callable[[np.ndarray], np.ndarray],
        size: int,
        shared: int,
        reuses: int,
        rng: np.random.Generator,
    ) -> None:
        self._log_likelihood, self._shared, self._reuses, self._rng = (
            log_likelihood,
            shared,
            reuses,
            rng,
        )
        self.points, self.runs = np.empty((size, 0)), 0
        self._parts: list[np.ndarray] = []
        self._log_target = self._intensity = self.log_weights = np.empty(0)
        self._mixture = np.empty((0, size)), np.empty((0, size, size)), np.empty(0)

    @property
    def parts(self) -> np.ndarray:
        self._parts = [np.hstack(self._parts)]
        return self._parts[0]

    def add(self, proposals: _Proposals) -> None:
        new = self._draw(proposals)
        parts = self._log_likelihood(new).swapaxes(1, 2).reshape(-1, new[0].size)
        new = new.swapaxes(1, 2).reshape(len(new), -1)
        whitening = np.linalg.inv(proposals.factors)
        heights = proposals.counts * whitening.diagonal(axis1=1, axis2=2).prod(1)
        added = proposals.centres, whitening, heights
        self._mixture = tuple(map(np.concatenate, zip(self._mixture, added, strict=True)))  # type: ignore[assignment]
        at_old = self._intensity + _intensity(self.points, *added)
        self._intensity = np.append(at_old, _intensity(new, *self._mixture))
        log_prior = -0.5 * ((new**2).sum(0) + len(new) * math.log(2 * math.pi))
        self._log_target = np.append(self._log_target, parts.sum(0) + log_prior)
        self.points, self.runs = np.hstack([self.points, new]), self.runs + proposals.counts.sum()
        self._parts.append(parts)
        self.log_weights = self._log_target - np.log(self._intensity)

    def _draw(self, proposals: _Proposals) -> np.ndarray:
        size, runs = len(self.points), proposals.counts.sum()
        standard = self._rng.standard_normal((size, self._reuses, runs))
        # The factors are triangular, so the first parameters depend on the first of these alone.
        standard[: self._shared] = standard[: self._shared, :1]
        standard *= np.sqrt(_FREEDOM / self._rng.chisquare(_FREEDOM, runs))
        pieces = np.split(standard, proposals.counts.cumsum()[:-1], -1)
        placed = [
            centre[:, None, None] + np.tensordot(factor, piece, 1)
            for centre, factor, piece in zip(*proposals[:2], pieces, strict=True)
        ]
        return np.concatenate(placed, -1)

    def targets(self) -> np.ndarray:
        """The log weights of the posterior, and then of that without each part."""
        return np.vstack([self.log_weights, self.log_weights - self.parts])

    def by_run(self, log_weights: np.ndarray) -> np.ndarray:
        """Each target's weights, with the largest at 1, summed over each run's reuses."""
        weights = _relative(log_weights)
        return weights.reshape(len(weights), -1, self._reuses) @ np.ones(self._reuses)

    def effective(self, log_weights: np.ndarray, by_run: bool = True) -> np.ndarray:
        """Kish's effective number of runs, or else of draws, for each target."""
        weights = self.by_run(log_weights) if by_run else _relative(log_weights)
        return weights.sum(1) ** 2 / np.einsum("ij,ij->i", weights, weights)


def _relative(log_weights: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(log_weights - log_weights.max(1, keepdims=True), -200))


@lanes
def _intensity(
    points: np.ndarray, centres: np.ndarray, whitening: np.ndarray, heights: np.ndarray
) -> np.ndarray:
    """The expected number of the proposals' draws a unit volume, at each point."""
    size, count = points.shape
    power = (_FREEDOM + size) / 2
    scale = math.lgamma(power) - math.lgamma(_FREEDOM / 2) - size / 2 * math.log(_FREEDOM * math.pi)
    total, squares, along = np.zeros(count), np.empty(512), np.empty(512)
    for start in range(0, count, 512):
        own = total[start : start + 512]
        for c in range(len(centres)):
            squares[:] = _FREEDOM
            for i in range(size):
                along[:] = 0.0
                for j in range(i + 1):
                    row, slope, centre = points[j, start:], whitening[c, i, j], centres[c, j]
                    for n in range(len(own)):
                        along[n] += slope * (row[n] - centre)
                for n in range(len(own)):
                    squares[n] += along[n] ** 2
            height = heights[c]
            for n in range(len(own)):
                own[n] += height * exp(scale - power * log(squares[n] / _FREEDOM))
    return total


def _pareto_k(weights: np.ndarray) -> np.ndarray:
    from arviz_stats.base import array_stats

    # Only the largest weights matter. The relative efficiency keeps the tail's length as it was.
    count = weights.shape[1]
    kept = min(count, int(16 * count**0.5))
    largest = np.partition(weights, count - kept)[:, None, count - kept :]
    largest = largest * np.linspace(1, 1 + 1e-9, kept)  # no ties
    with np.errstate(all="ignore"):
        found = array_stats.pareto_khat(largest, r_eff=kept / count, tail="right")
    return np.nan_to_num(found, nan=np.inf)


def _adapt(
    points: np.ndarray, targets: np.ndarray, count: int, rng: np.random.Generator
) -> _Proposals:
    """Proposals shaped like each target as a whole, and like the places where draws are too few."""
    size, centres, shapes = len(points), [], []
    for log_weights in targets:
        flattened = _flattened(log_weights, 4 * size + 8)
        chosen, copies = np.unique(resample(flattened, 2000, rng), return_counts=True)
        near, weights = points[:, chosen], copies / 2000
        centre = near @ weights
        overall = (near - centre[:, None]) * weights @ (near - centre[:, None]).T
        overall += 1e-14 * np.eye(size)
        # Squared weights point at where the proposals so far are too thin.
        thin = points[:, resample(2 * flattened, _THIN_PLACES, rng)].T
        offsets = near - thin[:, :, None]
        distances = (np.linalg.inv(overall) @ offsets * offsets).sum(1)
        local = weights * np.exp(-1.5 * (distances - distances.min(1, keepdims=True)) / size)
        local /= local.sum(1, keepdims=True)
        moved = thin + 0.6 * (offsets @ local[..., None])[..., 0]
        offsets = near - moved[:, :, None]
        # Stretched to the prior's width along one parameter, a proposal finds a second mode.
        along = np.eye(size)[rng.integers(size)]
        wide = 2 * overall + np.diag(along)
        centres += [centre, centre, *moved]
        shapes += [overall, wide, *((offsets * local[:, None]) @ offsets.mT + 0.3 * overall)]
    counts = np.diff(np.arange(len(centres) + 1) * (count // LANES * LANES) // len(centres))
    return _Proposals(np.array(centres), np.linalg.cholesky(np.array(shapes)), counts)


@lanes
def _flattened(log_weights: np.ndarray, effective: int) -> np.ndarray:
    """The weights to the highest power, up to 1, that leaves this many effective draws."""
    flattened = log_weights - log_weights.max()
    for _ in range(200):
        weights = np.empty(len(flattened))
        for n in range(len(weights)):
            weights[n] = exp(max(flattened[n], -200.0))
        if weights.sum() ** 2 >= effective * (weights * weights).sum():
            break
        flattened *= 0.8
    return flattened
