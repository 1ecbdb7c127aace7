"""The hierarchical Gaussian filter, for continuous and for binary outcomes.

The volatility level follows the enhanced HGF (TAPAS's `tapas_ehgf` and `tapas_ehgf_binary`), but in
the bandit form, which keeps the classical update of `tapas_hgf_ar1_binary_mab`.
"""

import math

import numpy as np

from apophany.behaviour.compiled import exp, inlined, lanes, log, logistic, wrapped
from apophany.behaviour.parameters import to_line
from apophany.behaviour.sessions import Arrays

# The variance of a value that could be anywhere on the scale.
_SCALE_VARIANCE = 1 / 12
_LOG_VOLATILITY_BOUND = 50.0
# TAPAS's defaults for the bandit: the first variance of a tendency, and the levels' pull to rest.
_BANDIT_VARIANCE, _TENDENCY_PULL, _VOLATILITY_PULL = 0.1, 0.4, 0.2


@inlined
def _bounded(volatility: float) -> float:
    return min(max(volatility, -_LOG_VOLATILITY_BOUND), _LOG_VOLATILITY_BOUND)


@inlined
def _enhanced(
    mean: float, variance: float, step: float, below: float, spread: float
) -> tuple[float, float]:
    """The volatility's new mean and variance, from their predictions.

    The level below had the variance `below`, to which it added `step`; `spread` is its posterior
    variance plus its squared update. The mean moves first, and the precision is taken there.
    """
    moved = _bounded(mean + 0.5 * variance * step / (below + step) * (spread / (below + step) - 1))
    step *= exp(moved - mean)
    precision = 1 / (below + step)
    weight = step * precision
    gain = 0.5 * weight * (weight + (step - below) * precision * (spread * precision - 1))
    return moved, variance / (1 + variance * max(gain, 0.0))


@lanes
def _continuous(
    observations: np.ndarray,
    starts: np.ndarray,
    drift: np.ndarray,
    meta_volatility: np.ndarray,
    sd: np.ndarray,
    period: float,
) -> tuple[np.ndarray, ...]:
    trials, runs = shape = starts.shape
    before, after, surprise, logs = (
        np.empty(shape),
        np.empty(shape),
        np.empty(shape),
        np.empty(shape),
    )
    means, variances, volatilities, doubts = (
        np.ones(runs),
        np.ones(runs),
        np.ones(runs),
        np.ones(runs),
    )
    for t in range(trials):
        for r in range(runs):
            mean, variance, volatility, doubt = means[r], variances[r], volatilities[r], doubts[r]
            if starts[t, r]:
                mean, variance, volatility, doubt = 0.0, _SCALE_VARIANCE, 0.0, 1.0
            step, error = drift[r] * exp(volatility), wrapped(observations[t, r] - mean, period)
            total = variance + step + sd[r] ** 2
            gain = (variance + step) / total
            narrowed, shift = gain * sd[r] ** 2, gain * error
            moved = _enhanced(
                volatility, doubt + meta_volatility[r], step, variance, narrowed + shift**2
            )
            before[t, r], surprise[t, r] = mean, 0.5 * (log(2 * math.pi * total) + error**2 / total)
            if error == error:
                mean, variance, (volatility, doubt) = mean + shift, narrowed, moved
            means[r], variances[r], volatilities[r], doubts[r] = mean, variance, volatility, doubt
            after[t, r], logs[t, r] = mean, volatility
    return before, after, surprise, logs


def continuous_hgf(inputs: Arrays, values: Arrays) -> Arrays:
    """Two levels: a mean, and the log of its volatility."""
    given = [values[name] for name in ("drift_variance", "meta_volatility", "observation_sd")]
    output = _continuous(inputs["observation"], inputs["starts"], *given, values["period"][0])
    return dict(zip(("prediction", "belief", "surprise", "log_volatility"), output, strict=True))


@inlined
def _probability(tendency: float) -> float:
    return min(max(logistic(tendency), 0.001), 0.999)


@lanes
def _binary(
    outcomes: np.ndarray,
    starts: np.ndarray,
    first: np.ndarray,
    drift: np.ndarray,
    meta_volatility: np.ndarray,
) -> tuple[np.ndarray, ...]:
    trials, runs = shape = starts.shape
    before, after, logs = np.empty(shape), np.empty(shape), np.empty(shape)
    means, variances, volatilities, doubts = (
        np.ones(runs),
        np.ones(runs),
        np.ones(runs),
        np.ones(runs),
    )
    for t in range(trials):
        for r in range(runs):
            mean, variance, volatility, doubt = means[r], variances[r], volatilities[r], doubts[r]
            opening = first[r], 1.0, 0.0, 1.0
            if starts[t, r]:
                mean, variance, volatility, doubt = opening
            expected, step = _probability(mean), drift[r] * exp(volatility)
            narrowed = (variance + step) / (1 + (variance + step) * expected * (1 - expected))
            shift = narrowed * (outcomes[t, r] - expected)
            moved = _enhanced(
                volatility, doubt + meta_volatility[r], step, variance, narrowed + shift**2
            )
            if shift == shift:
                mean, variance, (volatility, doubt) = mean + shift, narrowed, moved
            means[r], variances[r], volatilities[r], doubts[r] = mean, variance, volatility, doubt
            before[t, r], after[t, r], logs[t, r] = expected, _probability(mean), volatility
    return before, after, logs


def track_binary(outcomes: np.ndarray, starts: np.ndarray, values: Arrays) -> Arrays:
    """Three levels: the outcome, its tendency in log odds, and the log of that one's volatility."""
    first = to_line(values["first_belief"], "logit")
    output = _binary(outcomes, starts, first, values["drift_variance"], values["meta_volatility"])
    return dict(zip(("prediction", "belief", "log_volatility"), output, strict=True))


def binary_hgf(inputs: Arrays, values: Arrays) -> Arrays:
    """`track_binary` on the observations."""
    return track_binary(inputs["observation"], inputs["starts"], values)


@lanes
def _bandit(
    rewards: np.ndarray,
    chosen: np.ndarray,
    starts: np.ndarray,
    options: int,
    rest: np.ndarray,
    coupling: np.ndarray,
    drift: np.ndarray,
    meta_volatility: np.ndarray,
) -> tuple[np.ndarray, ...]:
    trials, runs = starts.shape
    shape, volatilities = (trials, options, runs), np.empty((trials, runs))
    before, after, preference = np.empty(shape), np.empty(shape), np.empty(shape)
    tendencies, variances = np.ones((options, runs)), np.ones((options, runs))
    means, doubts, steps, sharpness = np.ones(runs), np.ones(runs), np.ones(runs), np.ones(runs)
    # Of the chosen option: the volatility's share of its variance, and the error in that variance.
    weights, errors = np.empty(runs), np.empty(runs)
    for t in range(trials):
        for r in range(runs):
            mean, doubt, opening = means[r], doubts[r], (rest[r], 1.0)
            if starts[t, r]:
                mean, doubt = opening
            steps[r], sharpness[r] = drift[r] * exp(_bounded(coupling[r] * mean)), exp(-mean)
            means[r], doubts[r], weights[r], errors[r] = mean, doubt, 0.0, 0.0
        for k in range(options):
            for r in range(runs):
                held, variance = tendencies[k, r], variances[k, r]
                if starts[t, r]:
                    held, variance = 0.0, _BANDIT_VARIANCE
                tendency, widened = held * (1 - _TENDENCY_PULL), variance + steps[r]
                expected = logistic(tendency)
                narrowed = widened / (1 + widened * expected * (1 - expected))
                seen, own = rewards[t, r] == rewards[t, r], chosen[t, r] == k
                shift = narrowed * (rewards[t, r] - expected) if own & seen else 0.0
                weights[r] += own * steps[r] / widened
                errors[r] += own * ((narrowed + shift**2) / widened - 1)
                tendencies[k, r] = tendency + shift if seen else held
                variances[k, r] = narrowed if seen else variance
                before[t, k, r], after[t, k, r] = expected, logistic(tendency + shift)
                preference[t, k, r] = expected * sharpness[r]
        for r in range(runs):
            weight, error, seen = weights[r], errors[r], rewards[t, r] == rewards[t, r]
            predicted = 1 / (doubts[r] + meta_volatility[r])
            gain = 0.5 * coupling[r] ** 2 * weight * (weight + (2 * weight - 1) * error)
            # TAPAS stops where this would not be positive; such values must still have a score.
            precision = max(predicted + gain, 0.01 * predicted)
            mean = means[r] + _VOLATILITY_PULL * (rest[r] - means[r])
            mean = _bounded(mean + 0.5 * coupling[r] * weight * error / precision)
            volatilities[t, r] = means[r] = mean if seen else means[r]
            doubts[r] = min(1 / precision, 1e12) if seen else doubts[r]
    return before, after, preference, volatilities


def bandit_hgf(inputs: Arrays, values: Arrays) -> Arrays:
    """A tendency for each option under one volatility, which also sets the choices' noise."""
    names = "expected_volatility", "coupling", "drift_variance", "meta_volatility"
    output = _bandit(
        inputs["reward"],
        inputs["choice"],
        inputs["starts"],
        int(values["options"][0]),
        *(values[name] for name in names),
    )
    return dict(zip(("prediction", "belief", "preference", "log_volatility"), output, strict=True))
