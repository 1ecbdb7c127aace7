import math

import numpy as np
import pytest
from mixture_oracles import (
    beta_marginal,
    chances,
    circular_marginal,
    gaussian_marginal,
    log_evidence,
)
from scipy import integrate, stats

from apophany.delusion import Gaussian, Mixture, learn_online
from apophany.delusion.families.batches import binary_priors, circular_priors, gaussian_priors
from apophany.delusion.learners.batch import Runs, Sequences, forecast_batch, score_labels
from apophany.errors import ApophanyError


def test_binary_options_seen_in_turn_match_the_enumeration():
    rows = np.array([[1, np.nan], [1, np.nan], [np.nan, 0], [0, np.nan], [np.nan, 1]])
    precisions, priors = np.array([0.5, 8.0]), np.array([[0.7, 0.6, 0.0], [2.0, 0.1, 0.4]])
    runs = Runs([binary_priors(precisions, 0.3)] * 2, [0, 0], *priors.T)
    out = forecast_batch(runs, Sequences(rows[None]), ["surprise", "prediction"], width=52)
    for run in range(2):
        marginals = [beta_marginal(precisions[run], 0.3)] * 2
        whole, before = (log_evidence(r, marginals, *priors[run]) for r in (rows, rows[:-1]))
        assert out["surprise"][run].sum() == pytest.approx(-whole)
        assert out["prediction"][run, -1, 1] == pytest.approx(math.exp(whole - before))


@pytest.mark.parametrize("precision", [30.0, 2000.0])
def test_angles_match_the_enumeration(precision):
    rows = np.array([[0.97], [0.02], [0.4]])
    runs = Runs([circular_priors(precision)], [0], 0.8, 0.3)
    surprise = forecast_batch(runs, Sequences(rows[None]), ["surprise"])["surprise"]
    exact = log_evidence(rows, [circular_marginal(precision)], 0.8, 0.3, 0)
    assert surprise.sum() == pytest.approx(-exact)


def test_an_angle_s_forecast_is_the_posterior_mean_direction():
    runs, wanted = Runs([circular_priors(40.0)], [0], 1e-12), ["prediction_after", "salience"]
    out = forecast_batch(runs, Sequences([[0.9, 0.2]]), wanted)
    assert out["prediction_after"][0, :, 0] == pytest.approx([-0.1, 0.05])
    posterior = stats.vonmises(40 / math.tau**2, loc=-0.1 * math.tau)
    error = integrate.quad(lambda m: math.sin(0.2 * math.tau - m) * posterior.pdf(m), 0, math.tau)
    assert out["salience"][0, 1, 0] == pytest.approx(40 * error[0] / math.tau)


@pytest.mark.parametrize("relative_sd", [0.0, 0.5])
def test_each_block_of_each_run_equals_a_learner_of_its_own(relative_sd):
    rng = np.random.default_rng(0)
    values = rng.uniform(-0.5, 0.5, (2, 200))
    values[0, 7] = np.nan
    starts, lengths = np.arange(200) == 150, [200, 170]
    precisions, index = np.array([3e4, 50, 400]), [0, 1, 0]
    runs = Runs([gaussian_priors(precisions, 0.1, 5, relative_sd)], index, [300, 1, 2], 0.4, 0.01)
    wanted = ["prediction", "current_mean_after", "salience", "p_new_cause", "mean_causes"]
    out = forecast_batch(runs, Sequences(values, starts, lengths), wanted, memory=None)
    assert out["mean_causes"].max() > 100
    for run, (precision, sequence) in enumerate(zip(precisions, index, strict=True)):
        certainty = (relative_sd * precision) ** -2 if relative_sd else math.inf
        mixture = Mixture(Gaussian(precision, certainty, 0.1, 5), runs.concentration[run])
        for block in (slice(0, 150), slice(150, lengths[sequence])):
            alone = learn_online(
                values[sequence, block], mixture, width=8, stickiness=0.4, decay=0.01
            )
            expected = alone.prediction[:-1], alone.current_mean[1:], alone.salience
            expected += alone.p_new_cause, alone.mean_causes
            for name, result in zip(wanted, expected, strict=True):
                assert out[name][run, block] == pytest.approx(result, rel=1e-5, abs=1e-6)
    assert not out["prediction"][1, 170:].any()


def test_a_full_memory_gives_up_its_lightest_cause():
    values = [0.0, 0.0, 0.4, -0.4, 0.0, 0.4]
    runs = Runs([gaussian_priors(1e6)], [0], 1.0)
    out = forecast_batch(runs, Sequences([values]), ["p_new_cause", "surprise"], width=1, memory=2)
    assert out["p_new_cause"][0].round().tolist() == [1, 0, 1, 1, 0, 1]
    # The forgotten observation's weight has passed to new causes: (1 + 1) / (5 + 1).
    density = stats.norm.pdf(0.4, 0, math.sqrt(1 / 12 + 1e-6))
    assert out["surprise"][0, -1] == pytest.approx(-math.log(density * 2 / 6))


@pytest.mark.parametrize("relative_sd", [0.0, 0.5])
def test_scores_of_a_person_s_own_causes_follow_from_the_marginals(relative_sd):
    rows = np.random.default_rng(1).uniform(-0.5, 0.5, (7, 2))
    labels, starts = np.array([0, 1, 0, 2, 1, 0, -1]), np.arange(7) == 5
    runs = Runs([gaussian_priors(20.0, 0.1, 3.0, relative_sd)] * 2, [0], 1.5, 0.2, 0.3)
    scores = score_labels(runs, Sequences(rows[None], starts), labels)[0]
    certainty = (20 * relative_sd) ** -2 if relative_sd else math.inf
    marginal = gaussian_marginal(Gaussian(20.0, certainty, 0.1, 3.0))
    for trial, first in enumerate([0] * 5 + [5] * 2):
        past, filed = rows[first:trial], labels[first:trial]
        expected = np.log(chances(filed, 1.5, 0.2, 0.3))
        for cause in range(len(expected)):
            for own, value in zip(past[filed == cause].T, rows[trial], strict=True):
                expected[cause] += marginal([*own, value]) - (marginal(own) if own.size else 0)
        assert scores[trial, : len(expected)] == pytest.approx(expected, abs=1e-5)
        assert np.isneginf(scores[trial, len(expected) :]).all()


def test_indices_that_would_read_out_of_bounds_are_refused():
    sequences, priors = Sequences([[0.0, 0.1]]), [gaussian_priors(1.0)]
    with pytest.raises(ApophanyError, match="one of the 1 sequences"):
        forecast_batch(Runs(priors, [1], 1.0), sequences, ["surprise"])
    with pytest.raises(ApophanyError, match="order of first use"):
        score_labels(Runs(priors, [0], 1.0), sequences, [[0, 2]])
    with pytest.raises(ApophanyError, match="Each length"):
        Sequences([[0.0]], lengths=[2])
