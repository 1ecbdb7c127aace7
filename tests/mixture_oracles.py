"""Exact posteriors of the mixture, written from its definition and sharing no code with it."""

import math
from functools import cache
from itertools import product

import numpy as np
from scipy import integrate, special, stats

from apophany.delusion import Family

NEALS_NINE = (-1.48, -1.40, -1.16, -1.08, -1.02, 0.14, 0.51, 0.53, 0.78)
SEVEN = tuple(np.linspace(-1.5, 1.5, 7))


def precision_prior(family):
    if family.precision_gamma:
        shape, rate = family.precision_gamma
        return stats.gamma(shape, scale=1 / rate)
    sd = family.precision_certainty**-0.5
    return stats.truncnorm(-family.expected_precision / sd, np.inf, family.expected_precision, sd)


def gaussian_log_likelihood(values, family, precision):
    """Given τ, the values are jointly normal with covariance I/τ + 11ᵀ/τ_μ."""
    residuals, n = np.asarray(values) - family.expected_mean, len(values)
    across = n / family.mean_certainty + 1 / precision
    form = precision * n * residuals.var() + n * residuals.mean() ** 2 / across
    return -(n * np.log(2 * np.pi) - (n - 1) * np.log(precision) + np.log(across) + form) / 2


def gaussian_marginal(family):
    """A function from a cause's values to their log probability, by Simpson's rule."""
    if family.precision_certainty == math.inf:
        return lambda values: gaussian_log_likelihood(values, family, family.expected_precision)
    log_grid = np.linspace(-22, 7, 29_001)
    grid = np.exp(log_grid)
    log_prior = precision_prior(family).logpdf(grid) + log_grid

    def log_marginal(values):
        terms = log_prior + gaussian_log_likelihood(values, family, grid)
        return terms.max() + np.log(integrate.simpson(np.exp(terms - terms.max()), dx=1e-3))

    return log_marginal


def student_marginal(family):
    """The normal–Wishart marginal, as multivariate t predictions in turn.

    One row may have missing values, None. It comes last, where a t's margins are t too.
    """

    def log_marginal(rows):
        d = len(family.columns)
        mean, weight, degrees = np.array(family.expected_mean), family.mean_weight, 2 * d
        scatter, total = np.diag(degrees / np.array(family.expected_precision)), 0.0
        for row in sorted(rows, key=lambda row: None in row):
            freedom, known = degrees - d + 1, np.not_equal(row, None)
            shape = (scatter * (weight + 1) / (weight * freedom))[np.ix_(known, known)]
            error = np.array(row, float) - mean
            total += stats.multivariate_t.logpdf(error[known], shape=shape, df=freedom)
            scatter = scatter + weight / (weight + 1) * np.outer(error, error)
            mean, weight, degrees = mean + error / (weight + 1), weight + 1, degrees + 1
        return total

    return log_marginal


def circular_marginal(precision):
    means, kappa = np.arange(200)[:, None] / 200, precision / math.tau**2

    def log_marginal(values):
        densities = math.tau * stats.vonmises.pdf(math.tau * (np.array(values) - means), kappa)
        return math.log(densities.prod(axis=1).mean())

    return log_marginal


def beta_marginal(precision, mean):
    a, b = mean / precision, (1 - mean) / precision
    return lambda v: special.betaln(a + sum(v), b + len(v) - sum(v)) - special.betaln(a, b)


def urn_marginal(levels, expected_precision):
    """Pólya's urn, one value at a time."""

    def log_marginal(values):
        balls, total = dict.fromkeys(levels, 1 / expected_precision), 0.0
        for value in values:
            total += math.log(balls[value] / sum(balls.values()))
            balls[value] += 1
        return total

    return log_marginal


def poisson_marginal(values):
    """Negative binomial predictions in turn, from a Gamma(2, 1) prior."""
    seen = np.cumsum([0, *values[:-1]])
    rates = 1 + np.arange(len(values))
    return stats.nbinom.logpmf(values, 2 + seen, rates / (rates + 1)).sum()


def over_features(*marginals):
    """The marginal of rows whose features are independent. None is a missing value."""

    def log_marginal(rows):
        columns = [[v for v in column if v is not None] for column in zip(*rows, strict=True)]
        return sum(m(column) for m, column in zip(marginals, columns, strict=True) if column)

    return log_marginal


def enumerate_causes(observations, log_marginal, concentration=1.0):
    """P(K = 0, 1, ...) and log p(y), summed over every partition.

    The cause of the first remaining observation is chosen in all ways. Equal observations are
    counted, not listed, which brings dozens of them within reach.
    """
    kinds = list(dict.fromkeys(observations))
    counts = tuple(list(observations).count(kind) for kind in kinds)

    @cache
    def weight(taken):
        members = [kind for kind, count in zip(kinds, taken, strict=True) for _ in range(count)]
        return concentration * math.exp(math.lgamma(len(members)) + log_marginal(members))

    @cache
    def by_causes(left):
        total = np.zeros(len(observations) + 1)
        if not any(left):
            total[0] = 1
            return total
        first = next(index for index, count in enumerate(left) if count)
        for taken in product(*(range(i == first, count + 1) for i, count in enumerate(left))):
            ways = math.prod(map(math.comb, left, taken)) * taken[first] / left[first]
            rest = by_causes(tuple(a - b for a, b in zip(left, taken, strict=True)))
            total[1:] += ways * weight(taken) * rest[:-1]
        return total

    total = by_causes(counts)
    normaliser = math.lgamma(concentration + len(observations)) - math.lgamma(concentration)
    return total / total.sum(), math.log(total.sum()) - normaliser


def partitions(count):
    """Every partition of `count` items, as labels in order of appearance."""
    if count == 0:
        return [()]
    return [(*p, k) for p in partitions(count - 1) for k in range(max(p, default=-1) + 2)]


def largest_gap(draws, exact):
    return np.abs(np.bincount(draws.ravel(), minlength=len(exact)) / draws.size - exact).max()


class Poisson(Family):
    """A family such as a user would add."""

    def statistics(self, values):
        counts = values.astype(float)
        return np.array([counts, special.gammaln(counts + 1)])

    def prior(self):
        return 2.0, 1.0

    @staticmethod
    def log_marginal(prior, sums):
        shape, rate = prior[0] + sums[1], prior[1] + sums[0]
        before = prior[0] * math.log(prior[1]) - math.lgamma(prior[0])
        return before + math.lgamma(shape) - shape * math.log(rate) - sums[2]

    @staticmethod
    def draw(prior, sums, rng, coefficients):
        rate = rng.standard_gamma(prior[0] + sums[1]) / (prior[1] + sums[0])
        coefficients[0], coefficients[1], coefficients[2] = -rate, math.log(rate), -1.0

    @staticmethod
    def predict(prior, sums, means, precisions):
        means[0] = (prior[0] + sums[1]) / (prior[1] + sums[0])
        precisions[0] = 1 / means[0]


def chances(labels, concentration, stickiness, decay):
    """Of each earlier cause coming next, and then of a new one."""
    if not len(labels):
        return np.ones(1)
    weights = np.bincount(labels, (1 - decay) ** np.arange(len(labels))[::-1])
    weights = np.append(weights, concentration)
    return stickiness * np.eye(len(weights))[labels[-1]] + (1 - stickiness) * weights / sum(weights)


def log_evidence(rows, marginals, *prior):
    """By summing over every partition."""
    terms = []
    for labels in partitions(len(rows)):
        term = sum(math.log(chances(labels[:t], *prior)[labels[t]]) for t in range(len(rows)))
        for cause in set(labels):
            own = rows[np.equal(labels, cause)].T
            term += sum(m(v[~np.isnan(v)]) for m, v in zip(marginals, own, strict=True))
        terms.append(term)
    return special.logsumexp(terms)
