"""How near the binary learner's forecasts are to the mixture's true ones, and what they cost.

The truth is from a particle filter over partitions, which shares no code with the learners.
"""

import time

import numpy as np
from numba import njit

from apophany.delusion.families.batches import binary_priors
from apophany.delusion.learners.assumed_density import forecast_outcomes
from apophany.delusion.learners.batch import Runs, Sequences, forecast_batch

PARTICLES, SEQUENCES = 20_000, 40


@njit
def particle_filter(outcomes, precision, mean, concentration, stickiness, rng):
    trials = len(outcomes)
    sizes, ones = np.zeros((2, PARTICLES, trials + 1), np.int16)
    causes, current = np.zeros(PARTICLES, np.int64), np.zeros(PARTICLES, np.int64)
    forecasts, summed = np.zeros(trials), np.zeros(trials + 1)
    weights = np.full(PARTICLES, 1 / PARTICLES)
    for t, outcome in enumerate(outcomes):
        stay = stickiness if t else 0.0
        for p in range(PARTICLES):
            evidence = 0.0
            for k in range(causes[p] + 1):
                weight = sizes[p, k] if k < causes[p] else concentration
                chance = (1 - stay) * weight / (t + concentration) + stay * (k == current[p])
                of_one = (ones[p, k] + mean / precision) / (sizes[p, k] + 1 / precision)
                forecasts[t] += weights[p] * chance * of_one
                summed[k] = evidence = evidence + chance * (of_one if outcome else 1 - of_one)
            current[p] = k = np.searchsorted(summed[: causes[p]], rng.random() * evidence)
            weights[p] *= evidence
            sizes[p, k], ones[p, k] = sizes[p, k] + 1, ones[p, k] + outcome
            causes[p] += k == causes[p]
        weights /= weights.sum()
        if (weights**2).sum() > 2 / PARTICLES:
            steps = (rng.random() + np.arange(PARTICLES)) / PARTICLES
            kept = np.searchsorted(weights.cumsum()[:-1], steps)
            sizes, ones, causes, current = sizes[kept], ones[kept], causes[kept], current[kept]
            weights[:] = 1 / PARTICLES
    return forecasts


def assumed_density(outcomes, settings):
    names = "expected_precision", "expected_mean", "concentration", "stickiness"
    given = outcomes.T.astype(float, order="C")
    unset = np.zeros(given.shape)
    found = forecast_outcomes(given, unset, unset > 0, 1, **dict(zip(names, settings, strict=True)))
    return found.prediction[:, 0].T


def beam(outcomes, settings):
    runs = Runs([binary_priors(*settings[:2])], np.arange(len(outcomes)), *settings[2:])
    return forecast_batch(runs, Sequences(outcomes), ["prediction"])["prediction"][..., 0]


if __name__ == "__main__":
    rng = np.random.default_rng(2027)
    for trials in (20, 75, 360):
        # The fitting priors, and a probability that changes on one trial in twenty.
        settings = rng.lognormal([0, 0, 0.69, 1.73], [1.25, 0.8, 1.5, 1.2], (SEQUENCES, 4)).T.copy()
        settings[[1, 3]] /= 1 + settings[[1, 3]]
        changes = (rng.random((SEQUENCES, trials)) < 0.05).cumsum(1)
        chances = np.take_along_axis(rng.uniform(0.1, 0.9, changes.shape), changes, 1)
        outcomes = (rng.random(changes.shape) < chances).astype(int)
        truth = [particle_filter(x, *own, rng) for x, own in zip(outcomes, settings.T, strict=True)]
        for learner in (assumed_density, beam):
            errors = np.sqrt(((learner(outcomes, settings) - truth) ** 2).mean(1))
            many, started = (np.tile(outcomes, (8, 1)), np.tile(settings, 8)), time.process_time()
            learner(*many)
            each = (time.process_time() - started) / many[0].size * 1e6
            print(
                f"{trials} trials, {learner.__name__}: rms error {errors.mean():.3f} on average, "
                f"{errors.max():.3f} at worst; {each:.2f} µs a trial",
                flush=True,
            )
