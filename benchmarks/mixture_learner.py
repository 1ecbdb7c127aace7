"""The time that a batch of online learners takes for each trial, on one core."""

import time
from functools import partial

import numpy as np

from apophany.delusion.families.batches import circular_priors, gaussian_priors
from apophany.delusion.learners.batch import Runs, Sequences, forecast_batch, score_labels

rng = np.random.default_rng(0)
RUNS = 40


def jumping(trials):
    """Noisy observations of a mean that jumps on one trial in ten."""
    latest_jump = np.maximum.accumulate(np.arange(trials) * (rng.random(trials) < 0.1))
    return Sequences([rng.normal(rng.uniform(-0.4, 0.4, trials)[latest_jump], 0.05)])


def near(value):
    return value * rng.lognormal(0, 0.3, RUNS)


def report(name, call, priors, concentration, stickiness, sequences):
    runs, seconds = Runs(priors, np.zeros(RUNS), near(concentration), stickiness), []
    for _ in range(6):
        start = time.perf_counter()
        call(runs, sequences)
        seconds.append(time.perf_counter() - start)
    print(f"{name:36} {min(seconds) / RUNS / sequences.lengths[0] * 1e6:6.2f} µs a trial")


if __name__ == "__main__":
    forecast = partial(forecast_batch, wanted=["current_mean_after"])
    fixed, uncertain = (gaussian_priors(near(140), relative_sd=sd) for sd in (0, 0.5))
    for trials in (240, 2400):
        report(f"Gaussian, {trials} trials", forecast, [fixed], 300, 0.5, jumping(trials))
    report("Gaussian, uncertain precision", forecast, [uncertain], 300, 0.5, jumping(240))
    report("Circular", forecast, [circular_priors(near(140))], 300, 0.5, jumping(240))
    score = partial(score_labels, labels=np.arange(40) % 6)
    report("Known labels, six causes", score, [fixed], 1, 0.0, jumping(40))
