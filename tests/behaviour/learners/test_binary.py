"""Learners of binary outcomes and of options, against TAPAS, enumeration and closed forms."""

from itertools import product

import numpy as np
import pytest
from behaviour.runs import trialwise
from scipy import stats
from scipy.special import betaln, log_softmax

from apophany.delusion import Binary, Mixture, learn_online

OUTCOMES = np.array([1, 1, 1, 0, 1, 0, 0, 0, 0, 1])
CHOICES = np.array([1, 1, 2, 2, 3, 3, 1, 2, 2, 3])
REPORTS = {"observation": OUTCOMES, "response": np.linspace(0.2, 0.8, 10)}
BANDIT = {"choice": CHOICES, "reward": OUTCOMES}
SOFTMAX = {"inverse_temperature": 3, "perseveration": 0.4}
HGF = {"drift_variance": 0.8, "meta_volatility": 0.1}
# What tapas_ehgf_binary predicts at those settings.
TAPAS = [0.5, 0.650375, 0.751214, 0.815286, 0.529272, 0.698015, 0.439249, 0.289425, 0.206758]


def test_the_binary_hgf_is_that_of_tapas_on_each_task():
    found = trialwise("probability", "hgf", REPORTS, HGF | {"first_belief": 0.5})
    assert found["prediction"][:9].to_numpy() == pytest.approx(TAPAS, abs=1e-6)
    assert found["log_volatility"].iloc[[2, 9]].to_numpy() == pytest.approx(
        [-0.107757, 0.007806], abs=1e-6
    )
    # Choosing the second option and losing says the same as choosing the first and winning.
    second = np.arange(10) % 3 == 1
    columns = {"choice": 1 + second, "reward": OUTCOMES ^ second}
    values = trialwise("reversal", "hgf", columns, HGF)["prediction"]
    assert np.where(second, 1 - values, values)[:9] == pytest.approx(TAPAS, abs=1e-6)


def test_the_prior_weight_is_that_of_tapas_condhalluc_obs2():
    columns = {"intensity": np.array([3, 3, 2, 0, 0, 1, 0, 2, 0, 1]) / 4, "response": OUTCOMES}
    priors = HGF | {"prior_weight": 0.7, "inverse_temperature": 4}
    tapas = [0.268778, 0.17219, 0.362647, 0.237952, 2.356104, 0.465015, 0.074962, 0.405295]
    found = trialwise("detection", "hgf", columns, priors)["log_probability"]
    assert -found[:8].to_numpy() == pytest.approx(tapas, abs=1e-6)


def test_the_bandit_hgf_is_that_of_tapas():
    priors = {
        "expected_volatility": -1,
        "coupling": 0.7,
        "drift_variance": 1.5,
        "meta_volatility": 0.2,
    }
    found = trialwise("reversal", "hgf_bandit", BANDIT, priors)
    # tapas_hgf_ar1_binary_mab's prediction for the chosen option, and its third level.
    chosen = [0.5, 0.552126, 0.5, 0.591623, 0.5, 0.600077, 0.513299, 0.486515, 0.393181, 0.486234]
    assert found["prediction"].to_numpy() == pytest.approx(chosen, abs=1e-6)
    assert found["log_volatility"].iloc[[0, 9]].to_numpy() == pytest.approx(
        [-1.009211, -1.101821], abs=1e-6
    )


def test_the_change_point_observer_sums_over_every_history_of_changes():
    found = trialwise(
        "probability", "changepoint", REPORTS, {"hazard_rate": 0.2, "first_belief": 0.5}
    )
    for length in (1, 4, 8):
        weights, means = [], []
        for changes in product((0, 1), repeat=length - 1):
            runs = np.split(OUTCOMES[:length], np.flatnonzero(changes) + 1)
            fit = sum(betaln(1 + run.sum(), 1 + (1 - run).sum()) for run in runs)
            weights.append(np.exp(fit) * stats.bernoulli.pmf(changes, 0.2).prod())
            means.append((1 + runs[-1].sum()) / (2 + len(runs[-1])))
        belief = found["prediction"] + found["update"]
        assert belief[length - 1] == pytest.approx(np.average(means, weights=weights))


def test_the_hidden_markov_observer_follows_the_forward_algorithm():
    found = trialwise("reversal", "hmm", BANDIT, {"hazard_rate": 0.15, "contrast": 0.6})
    moves, pays = 0.075 + 0.775 * np.eye(3), 0.2 + 0.6 * np.eye(3)
    best, expected = np.ones(3) / 3, []
    for choice, reward in zip(CHOICES - 1, OUTCOMES, strict=True):
        expected.append(best @ pays[choice])
        best = best * stats.bernoulli.pmf(reward, pays[choice]) @ moves
        best /= best.sum()
    assert found["prediction"].to_numpy() == pytest.approx(expected)


def test_delta_rules_and_the_softmax_with_a_missed_trial():
    choices = np.append(np.insert(CHOICES.astype(float), 4, np.nan), 1)
    rewards = np.append(np.insert(OUTCOMES, 4, 1), 0)
    priors = SOFTMAX | {"win_rate": 0.6, "loss_rate": 0.2, "decay": 0.3}
    found = trialwise("reversal", "decay", {"choice": choices, "reward": rewards}, priors)
    values, last, expected = np.full(3, 0.5), None, []
    for choice, reward in zip([*CHOICES.tolist(), 1], [*OUTCOMES.tolist(), 0], strict=True):
        own = np.arange(1, 4) == choice
        expected.append(log_softmax(3 * values + 0.4 * (np.arange(1, 4) == last))[own].item())
        values += np.where(own, (0.6 if reward else 0.2) * (reward - values), 0.3 * (0.5 - values))
        last = choice
    assert found["log_probability"].dropna().to_numpy() == pytest.approx(expected)


def test_win_stay_lose_shift_has_the_probabilities_that_it_names():
    found = trialwise("reversal", "wsls", BANDIT, {"win_stay": 0.9, "lose_shift": 0.7})
    stay = np.where(OUTCOMES[:-1], 0.9, 0.3)
    expected = [1 / 3, *np.where(np.diff(CHOICES), (1 - stay) / 2, stay)]
    assert np.exp(found["log_probability"].to_numpy()) == pytest.approx(expected)


def test_the_binary_mixture_learner_agrees_with_a_wide_beam():
    priors = {"expected_precision": 1.5, "concentration": 2, "stickiness": 0.7, "first_belief": 0.5}
    found = trialwise("probability", "causes", REPORTS, priors)
    path = learn_online(OUTCOMES, Mixture(Binary(3.0), 2.0), width=4096, stickiness=0.7)
    assert found["prediction"].to_numpy() == pytest.approx(path.prediction[:-1, 1], abs=0.02)


def test_weights_of_one_are_bayes_rule_for_the_jars():
    columns = REPORTS | {"response": 0.3 + 0.4 * OUTCOMES, "jars": 0.7, "block": [1] * 7 + [2] * 3}
    lead = np.concatenate([(2 * part - 1).cumsum() for part in np.split(OUTCOMES, [7])])
    ideal = trialwise("beads", "ideal", columns, {})["belief"].to_numpy()
    assert ideal == pytest.approx(0.7**lead / (0.7**lead + 0.3**lead))
    weighted = trialwise("beads", "weighted", columns, {"prior_weight": 0.5, "evidence_weight": 2})
    assert weighted["belief"][1] == pytest.approx(1 / (1 + (3 / 7) ** 3))
