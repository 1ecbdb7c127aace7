import math

import numpy as np
import pytest
from mixture_oracles import beta_marginal, log_evidence

from apophany.delusion.learners.assumed_density import MEMORY, forecast_outcomes


def forecasts(outcomes, precision, concentration, stickiness, mean=0.3, seen=0, starts=False):
    settings = np.broadcast_arrays(*np.atleast_1d(precision, mean, concentration, stickiness))
    shape = len(outcomes), len(settings[0])
    given = [np.full(shape, np.c_[np.atleast_1d(v)]) for v in (outcomes, seen, starts)]
    names = "expected_precision", "expected_mean", "concentration", "stickiness"
    return forecast_outcomes(
        given[0] * 1.0,
        given[1] * 1.0,
        given[2],
        np.max(seen) + 1,
        **dict(zip(names, settings, strict=True)),
    )


def enumerated(outcomes, seen, precision, concentration, stickiness):
    """The chance of each outcome given those before it, summed over every partition."""
    rows = np.where(np.equal.outer(seen, [0, 1]), np.c_[outcomes], np.nan)
    marginals = [beta_marginal(precision, 0.3)] * 2
    logs = [
        log_evidence(rows[: t + 1], marginals, concentration, stickiness, 0)
        for t in range(len(rows))
    ]
    return np.exp(np.diff(logs, prepend=0))


@pytest.mark.parametrize("seed", range(8))
def test_it_is_exact_for_three_trials_and_close_to_the_enumeration_after(seed):
    rng = np.random.default_rng(seed)
    outcomes, seen = rng.integers(2, size=6), rng.integers(1 + seed % 2, size=6)
    settings = rng.lognormal(0, 1.25), rng.lognormal(0.7, 1.5), rng.uniform(0, 1)
    found = forecasts(outcomes, *settings, seen=seen).evidence[:, 0]
    exact = enumerated(outcomes, seen, *settings)
    assert found[:3] == pytest.approx(exact[:3], abs=1e-6)
    assert found == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize(("concentration", "stickiness"), [(1e-12, 0.4), (3.0, 1.0)])
def test_one_cause_is_the_beta_binomial_even_past_the_memory(concentration, stickiness):
    outcomes = np.random.default_rng(0).random(4 * MEMORY) < 0.7
    exact = (outcomes.cumsum() + 0.3 / 2) / (1 + np.arange(len(outcomes)) + 1 / 2)
    found = forecasts(outcomes, 2.0, concentration, stickiness).prediction_after
    assert found.ravel() == pytest.approx(exact, abs=1e-6)


def test_with_no_returns_it_is_the_change_point_filter():
    outcomes, stay = np.random.default_rng(1).integers(2, size=MEMORY), 0.8
    marginal, logs = beta_marginal(0.7, 0.3), [0.0]
    for end in range(1, MEMORY + 1):
        last_runs = [
            math.exp(logs[start] + marginal(outcomes[start:end]))
            * stay ** (end - start - 1)
            * (1 - stay if start else 1)
            for start in range(end)
        ]
        logs.append(math.log(sum(last_runs)))
    found = forecasts(outcomes, 0.7, 1e12, stay).evidence[:, 0]
    assert found == pytest.approx(np.exp(np.diff(logs)), abs=1e-8)


def test_a_late_change_is_noticed_though_new_causes_have_become_rare():
    outcomes = np.repeat([1, 0], [1000, 8])
    assert forecasts(outcomes, 5.0, 0.5, 0.95).prediction_after[-1, 0, 0] < 0.1


def test_forecasts_do_not_jump_with_the_parameters():
    outcomes = np.random.default_rng(2).integers(2, size=75)
    found = forecasts(outcomes, 12.0, 12.0, np.linspace(0.4, 0.7, 300)).prediction
    assert np.abs(np.diff(found, 2)).max() < 0.005


def test_a_run_depends_on_its_own_seen_trials_and_its_own_block_alone():
    rng = np.random.default_rng(3)
    outcomes = np.where(rng.random((150, 40)) < 0.2, np.nan, rng.integers(2, size=(150, 40)))
    starts, precisions = (
        np.arange(150)[:, None] == rng.integers(70, size=40),
        rng.lognormal(size=40),
    )
    together = forecasts(outcomes, precisions, 2.0, 0.8, starts=starts).prediction_after[:, 0]
    for run in (0, 17, 39):
        kept = (starts[:, run].cumsum() > 0) & ~np.isnan(outcomes[:, run])
        alone = forecasts(outcomes[kept, run], precisions[run], 2.0, 0.8).prediction_after
        assert together[kept, run] == pytest.approx(alone.ravel(), abs=1e-9)


def test_extreme_settings_give_probabilities():
    grid = np.meshgrid([1e-8, 1, 1e8], [1e-30, 1, 1e30], [0, 0.5, 1 - 1e-9, 1])
    found = forecasts(np.random.default_rng(4).integers(2, size=120), *np.reshape(grid, (3, -1)))
    for values in found:
        assert ((values >= 0) & (values <= 1 + 1e-9)).all()
