"""The hierarchical sampler, against quadrature on likelihoods that need no trials."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from apophany.behaviour import Hyperprior
from apophany.behaviour.inference.hierarchy import Chains, Hierarchy
from apophany.behaviour.inference.population import sample_population
from apophany.behaviour.inference.stand_ins import StandIns

LEVELS = np.array([0.05, 0.5, 0.95])


def sampled(log_likelihood, design, person, size=1):
    rng = np.random.default_rng(0)
    start = rng.normal(size=(300, size, len(person)))
    hierarchy = Hierarchy(design, person, size, Hyperprior(1.0, 1.5, 1.0))
    return sample_population(
        hierarchy, log_likelihood, start, log_likelihood(start), rng, focus=[0], least_draws=1500
    )


def check(draws, axis, log_mass):
    weights = np.exp(log_mass - logsumexp(log_mass))
    levels = np.interp(np.quantile(draws, LEVELS), axis, weights.cumsum() - weights / 2)
    # Three and a half standard errors of a quantile's level.
    assert (np.abs(levels - LEVELS) < 3.5 * np.sqrt(LEVELS * (1 - LEVELS) / 1000)).all()


@pytest.mark.parametrize("trials", [2, 40])
def test_rare_events_have_the_posterior_that_quadrature_gives(trials):
    rng = np.random.default_rng(1)
    counts = rng.binomial(trials, 1 / (1 + np.exp(2 - rng.normal(0, 0.8, 30))))

    def log_likelihood(points):
        return counts * (points[:, 0] - 2) - trials * np.logaddexp(0, points[:, 0] - 2)

    found = sampled(log_likelihood, np.ones((30, 1)), np.arange(30))
    means, sds, own = (
        np.linspace(-3, 2.5, 111),
        np.arange(0.0125, 3.5, 0.025),
        np.linspace(-5, 5, 81),
    )
    points = means[:, None, None] + sds[:, None] * own
    each = np.exp(log_likelihood(points.reshape(-1, 1, 1))).reshape(*points.shape, 30)
    joint = np.log(stats.norm.pdf(own) @ each).sum(-1) - (means[:, None] ** 2 + sds**2) / 2
    check(found.effects, means, logsumexp(joint, 1))
    check(found.sds, sds, logsumexp(joint, 0))


def test_summing_the_sessions_out_is_exact_where_each_has_two_modes():
    rng = np.random.default_rng(3)
    modes, widths = rng.normal(0, 1.5, 12) + np.array([[-1], [0.5]]), np.array([[0.25], [0.8]])

    def log_likelihood(points):
        return logsumexp(-0.5 * ((points - modes) / widths) ** 2 - np.log(widths), 1)

    hierarchy = Hierarchy(np.ones((12, 1)), np.arange(12), 1, Hyperprior())
    start, flat = rng.normal(size=(40, 1, 12)), StandIns.flat(1, 12)
    chains = Chains(hierarchy, log_likelihood, start, rng)
    chains.adapt(flat, flat, chains.rough_populations(start), [slice(0, 1)])
    draws = []
    for _ in range(700):
        chains.move_units(chains.blocks[0], 0)
        chains.collapse(0)
        draws.append(chains.population.copy())
    effects, drawn_sds = hierarchy.reported(np.array(draws[100:]))

    means, sds = np.linspace(-3, 3, 241), np.arange(0.0125, 3.5, 0.025)
    spreads = np.hypot(sds[:, None, None], widths)
    joint = np.log(stats.norm.pdf(modes, means[:, None, None, None], spreads).sum(2)).sum(-1)
    joint -= (means[:, None] ** 2 + sds**2) / 2
    check(effects, means, logsumexp(joint, 1))
    check(drawn_sds, sds, logsumexp(joint, 0))


def test_repeated_sessions_and_two_confounded_parameters_match_the_normal_model():
    rng = np.random.default_rng(2)
    person = np.repeat(np.arange(16), [1, 2, 3, 2] * 4)
    design = np.column_stack([np.ones(32), rng.normal(1, 1, 32)])
    seen = design @ [0.3, 0.5] + rng.normal(0, 0.8, 16)[person] + rng.normal(0, 0.7, 32)
    found = sampled(lambda x: -2 * (x.sum(1) - seen) ** 2, design, person, size=2)

    # Only the sum is seen, so weigh draws of the four sds by their normal evidence.
    sds = np.abs(rng.normal(size=(6000, 2, 2)))
    between, within = (sds**2).sum(1).T[..., None, None]
    slope = design[:, 1] - design[:, 1].mean()
    covariance = between * np.equal.outer(person, person) + (within + 0.25) * np.eye(32)
    covariance += 2 + 2 * 1.5**2 * np.outer(slope, slope)
    solved = np.linalg.solve(covariance, np.column_stack([seen, slope]))
    log_mass = -(np.linalg.slogdet(covariance)[1] + solved[..., 0] @ seen) / 2
    for level in (0, 1):
        order = sds[:, 0, level].argsort()
        check(found.sds[..., 0, level], sds[order, 0, level], log_mass[order])
    weights, (means, shrinking) = (
        np.exp(log_mass - logsumexp(log_mass)),
        1.5**2 * (slope @ solved).T,
    )
    variance = weights @ (1.5**2 * (1 - shrinking) + means**2) - (weights @ means) ** 2
    assert found.effects[..., 0, 1].mean() == pytest.approx(weights @ means, abs=0.1)
    assert found.effects[..., 0, 1].var() == pytest.approx(variance, rel=0.15)
