"""The sticky mixture of binary outcomes, filtered without choosing among partitions.

One binary outcome says so little that the posterior spreads over very many partitions. A beam then
holds little of it, and its forecasts jump with the parameters. Here each trial may have begun a
cause, and each such cause keeps the chance that it is the current one, and its expected counts as
the current cause and as a dormant one. Causes are assumed to be independent, but for their sizes
adding up to the trials so far.
"""

from typing import NamedTuple

import numpy as np

from apophany.delusion.compiled import entry_point, inlined
from apophany.delusion.learners.beam.state import shares

# Past this many causes, a new one replaces the least likely to come next of all but the latest.
MEMORY, _PROTECTED = 48, 24
_LANES = 32  # runs that advance together, in vector lanes
_TINY = 1e-100

# Rows of a cause. `WEIGHT` is its expected size while dormant, to which returns are proportional.
# Each later quantity has a row as the current cause and then one as a dormant cause, and each
# feature has a `COUNT` and a `MEAN`.
CHANCE, WEIGHT, BORN, SIZE, COUNT, MEAN, _ROWS_A_FEATURE = 0, 1, 2, 3, 5, 7, 4
# Rows of what a run carries from trial to trial, and of what one trial's update needs.
CONCENTRATION, STICKINESS, STRENGTH, PRIOR_MEAN, PAST, SLOT, CHANCE_SCALE, WEIGHT_SCALE = range(8)
OUTCOME, FEATURE, STAY, UNIT, NEW, OF_DORMANT, LEAST, NEXT_SLOT = range(8, 16)
AS_CURRENT, AS_DORMANT, RETURNED, LEFT, CHANCES, SIZES, WEIGHTS, _RUN_ROWS = range(16, 24)


class Forecasts(NamedTuple):
    """Each feature's chance of 1 before and after a trial, as trials × features × runs.

    The others are trials × runs: the chance of the outcome seen, and that a new cause gave it.
    """

    prediction: np.ndarray
    prediction_after: np.ndarray
    evidence: np.ndarray
    p_new_cause: np.ndarray


@inlined
def _of(outcome: float, mean: float) -> float:
    return 1 - outcome + (2 * outcome - 1) * mean


@inlined
def _forecast(run: np.ndarray, sums: np.ndarray, r: int) -> float:
    """A feature's chance of 1, from the sums of its means over chances, sizes and weights."""
    stay, unit = shares(run[CONCENTRATION, r], run[STICKINESS, r], run[PAST, r])
    current = run[CHANCE_SCALE, r] * (stay * sums[0, r] + unit * sums[1, r])
    dormant = run[WEIGHT_SCALE, r] * sums[2, r]
    return current + unit * (dormant + run[CONCENTRATION, r] * run[PRIOR_MEAN, r])


@inlined
def _reweigh(run: np.ndarray, cause: np.ndarray, slot: int) -> None:
    """Bayes' rule for whether this cause is now the current one, and how it came to be."""
    for r in range(_LANES):
        chance = cause[CHANCE, r] * run[CHANCE_SCALE, r]
        weight = cause[WEIGHT, r] * run[WEIGHT_SCALE, r]
        size, dormant_size, unit = cause[SIZE, r], cause[SIZE + 1, r], run[UNIT, r]
        stayed = chance * (run[STAY, r] + unit * size) * run[AS_CURRENT, r]
        returned = weight * unit * run[AS_DORMANT, r]
        left = chance * (run[NEW, r] + unit * max(run[PAST, r] - size, 0.0) * run[OF_DORMANT, r])
        idle = (max(1 - stayed - returned - left, 0.0) + 1e-6) / (max(1 - chance, 0.0) + 1e-6)
        chance, weight = stayed + returned + _TINY, weight * idle + left * size + _TINY
        returned, left = returned / chance, left * size / weight
        size, dormant_size = _mixed(size, dormant_size, returned, left)
        born, new = cause[BORN, r], (run[NEW, r], _TINY, 0.0, run[PAST, r], 0.0, 0.0)
        if run[SLOT, r] == slot:
            chance, weight, size, born, returned, left = new
        size += run[SLOT, r] >= 0
        cause[CHANCE, r], cause[WEIGHT, r], cause[BORN, r] = chance, weight, born
        cause[SIZE, r], cause[SIZE + 1, r] = size, dormant_size
        run[RETURNED, r], run[LEFT, r] = returned, left
        run[CHANCES, r] += chance
        run[SIZES, r] += chance * size
        run[WEIGHTS, r] += weight
        least, chosen = run[LEAST, r], run[NEXT_SLOT, r]
        coming = chance * (run[STAY, r] + unit * size) + unit * weight
        lightest = (coming < least) & (run[PAST, r] - born >= _PROTECTED)
        run[LEAST, r], run[NEXT_SLOT, r] = (coming, 1.0 * slot) if lightest else (least, chosen)


@inlined
def _mixed(current: float, dormant: float, returned: float, left: float) -> tuple[float, float]:
    """A quantity of each state, now that these shares of it have come from the other state."""
    return current + returned * (dormant - current), dormant + left * (current - dormant)


@inlined
def _learn(run: np.ndarray, cause: np.ndarray, slot: int, feature: int, sums: np.ndarray) -> None:
    """Carry a feature's counts between the cause's states, and add the outcome to the current."""
    own = cause[_ROWS_A_FEATURE * feature :]
    for r in range(_LANES):
        moved = run[RETURNED, r], run[LEFT, r]
        count, own[COUNT + 1, r] = _mixed(own[COUNT, r], own[COUNT + 1, r], *moved)
        mean, dormant_mean = _mixed(own[MEAN, r], own[MEAN + 1, r], *moved)
        new, seen = (0.0, run[PRIOR_MEAN, r]), run[FEATURE, r] == feature
        if run[SLOT, r] == slot:
            count, mean = new
        mean += seen * (run[OUTCOME, r] - mean) / (count + 1 + run[STRENGTH, r])
        own[COUNT, r], own[MEAN, r], own[MEAN + 1, r] = count + seen, mean, dormant_mean
        sums[0, r] += cause[CHANCE, r] * mean
        sums[1, r] += cause[CHANCE, r] * cause[SIZE, r] * mean
        sums[2, r] += cause[WEIGHT, r] * dormant_mean


@inlined
def _observe(run: np.ndarray, causes: np.ndarray, sums: np.ndarray) -> None:
    """Update every cause, and then the scales that keep the chances and the sizes whole."""
    used = 0
    for r in range(_LANES):
        used = max(used, min(int(run[PAST, r]) + 1, MEMORY))
        run[CHANCES, r], run[SIZES, r], run[WEIGHTS, r] = _TINY, 0.0, _TINY
    for feature in range(len(sums)):
        for r in range(_LANES):
            sums[feature, 0, r] = sums[feature, 1, r] = sums[feature, 2, r] = 0.0
    for slot in range(used):
        cause = causes[slot]
        for r in range(_LANES):
            run[AS_CURRENT, r] = run[AS_DORMANT, r] = 1.0
        for feature in range(len(sums)):
            own = cause[_ROWS_A_FEATURE * feature :]
            for r in range(_LANES):
                found = _of(run[OUTCOME, r], own[MEAN, r]), _of(run[OUTCOME, r], own[MEAN + 1, r])
                kept = run[AS_CURRENT, r], run[AS_DORMANT, r]
                run[AS_CURRENT, r], run[AS_DORMANT, r] = (
                    found if run[FEATURE, r] == feature else kept
                )
        _reweigh(run, cause, slot)
        for feature in range(len(sums)):
            _learn(run, cause, slot, feature, sums[feature])
    for r in range(_LANES):
        run[PAST, r] += run[SLOT, r] >= 0
        run[CHANCE_SCALE, r] = scale = 1 / run[CHANCES, r]
        run[WEIGHT_SCALE, r] = max(run[PAST, r] - run[SIZES, r] * scale, 0.0) / run[WEIGHTS, r]


@inlined
def _expect(
    run: np.ndarray, sums: np.ndarray, r: int, forecasts: np.ndarray, outcome: float, feature: float
) -> float:
    """Prepare one run's update, in which a trial with nothing seen changes nothing."""
    if not (outcome == outcome and feature == feature):
        run[OUTCOME, r], run[FEATURE, r], run[SLOT, r], run[LEAST, r] = 0.0, -1.0, -1.0, -1.0
        run[STAY, r], run[UNIT, r], run[NEW, r], run[OF_DORMANT, r] = 1.0, 0.0, 0.0, 0.0
        return 1.0
    own, past = sums[int(feature)], run[PAST, r]
    evidence = max(_of(outcome, forecasts[int(feature)]), _TINY)
    stay, unit = shares(run[CONCENTRATION, r], run[STICKINESS, r], past)
    run[OUTCOME, r], run[FEATURE, r], run[LEAST, r] = outcome, feature, np.inf
    run[SLOT, r] = past if past < MEMORY else run[NEXT_SLOT, r]
    run[STAY, r], run[UNIT, r] = stay / evidence, unit / evidence
    run[NEW, r] = run[UNIT, r] * run[CONCENTRATION, r] * _of(outcome, run[PRIOR_MEAN, r])
    run[OF_DORMANT, r] = _of(outcome, own[2, r] / run[WEIGHTS, r])
    return evidence


@entry_point
def _filter(
    outcomes: np.ndarray, seen: np.ndarray, starts: np.ndarray, priors: np.ndarray, out: Forecasts
) -> None:
    trials, features, runs = out.prediction.shape
    for first in range(0, runs, _LANES):
        causes = np.zeros((min(MEMORY, trials + 1), COUNT + _ROWS_A_FEATURE * features, _LANES))
        run, sums = np.ones((_RUN_ROWS, _LANES)), np.zeros((features, 3, _LANES))
        lanes = min(_LANES, runs - first)
        for r in range(_LANES):
            run[PAST, r], run[SLOT, r] = 0.0, -1.0
            for row in range(len(priors)):
                run[row, r] = priors[row, min(first + r, runs - 1)]
        for t in range(trials):
            for r in range(lanes):
                at = first + r
                if starts[t, at] or t == 0:
                    run[PAST, r] = run[CHANCE_SCALE, r] = run[WEIGHT_SCALE, r] = 0.0
                forecasts = out.prediction[t, :, at]
                for feature in range(features):
                    forecasts[feature] = _forecast(run, sums[feature], r)
                out.evidence[t, at] = _expect(run, sums, r, forecasts, outcomes[t, at], seen[t, at])
                out.p_new_cause[t, at] = run[NEW, r]
            _observe(run, causes, sums)
            for feature in range(features):
                for r in range(lanes):
                    out.prediction_after[t, feature, first + r] = _forecast(run, sums[feature], r)


def forecast_outcomes(
    outcomes: np.ndarray,
    seen: np.ndarray,
    starts: np.ndarray,
    features: int,
    *,
    expected_precision: np.ndarray,
    expected_mean: np.ndarray,
    concentration: np.ndarray,
    stickiness: np.ndarray,
) -> Forecasts:
    """Take many learners of `Bernoulli` features through their trials, without the GIL.

    Args:
        outcomes: Trials × runs: 0, 1, or NaN where nothing is seen.
        seen: Trials × runs: the number of the feature whose outcome it is.
        starts: Trials × runs, true where beliefs start afresh.
        features: The number of features.
        expected_precision: Each run's τ, as for `Bernoulli`.
        expected_mean: Each run's chance of 1 under a new cause.
        concentration: Each run's readiness to posit a new cause.
        stickiness: Each run's chance that the latest cause simply persists.
    """
    trials, runs = starts.shape
    out = Forecasts(*np.empty((2, trials, features, runs)), *np.empty((2, trials, runs)))
    priors = np.array([concentration, stickiness, 1 / expected_precision, expected_mean], float)
    _filter(outcomes, seen, starts, priors, out)
    return out
