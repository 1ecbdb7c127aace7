"""Tasks, simulation, recovery and power."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from apophany.behaviour import Setup, generate_task, power_analysis, recover, simulate
from apophany.behaviour.analysis.power import people_needed, t_test_power
from apophany.errors import ApophanyError
from apophany.experiments import load_experiment


def test_tasks_have_the_structure_they_name():
    tasks = {
        name: generate_task(name, 3000, noise_sd=3)
        for name in ("changepoint", "oddball", "returning")
    }
    for name, task in tasks.items():
        assert task["change_point"].mean() == pytest.approx(0.1, abs=0.02)
        assert (task["observation"] - task["true_mean"]).std() == pytest.approx(3, abs=0.15)
        if name != "oddball":
            assert (task["true_mean"].diff().fillna(0) != 0).equals(task["change_point"] == 1)
    assert tasks["returning"]["true_mean"].nunique() == 4
    assert tasks["oddball"].query("change_point == 0")["true_mean"].diff().std() < 3


def test_simulated_responses_have_the_rates_asked_for():
    priors = {"learning_rate": 0.5, "response_sd": 2, "lapse_rate": 0.1, "repeat_rate": 0.3}
    setup = Setup(scale=(0, 100), priors=priors | {"repeat_reach": 1e6})
    trials = simulate(generate_task("changepoint", 5000), "delta", setup=setup).trials
    moved = trials["response"].diff() != 0
    errors = (trials["response"] - trials["observation"].ewm(alpha=0.5).mean().shift())[moved]
    assert moved.mean() == pytest.approx(0.7, abs=0.02)
    assert (errors.abs() > 8).mean() == pytest.approx(0.1 * 0.84, abs=0.015)
    assert errors[errors.abs() < 6].std() == pytest.approx(2, abs=0.12)


def test_repeats_halve_at_their_reach():
    priors = {"learning_rate": 1 - 1e-9, "response_sd": 1e-6, "lapse_rate": 0, "repeat_rate": 0.8}
    setup = Setup(timing="after", priors=priors | {"repeat_reach": 10})
    pairs = pd.DataFrame({"observation": [0, 10] * 2000, "block": np.arange(4000) // 4})
    responses = simulate(pairs, "delta", setup=setup).trials["response"].to_numpy()
    assert (responses[1::4] == responses[::4]).mean() == pytest.approx(0.4, abs=0.05)


@pytest.mark.parametrize("response", ["prediction", "judgement"])
def test_intervals_are_calibrated(response):
    task = generate_task("changepoint", 80)
    summary = recover(task, "delta", 100, Setup(response), effective_draws=100).summary()
    assert summary["coverage"].between(0.8, 0.98).all()


def test_distinct_models_are_told_apart():
    truth = {"learning_rate": 0.3, "hazard_rate": 0.1, "observation_sd": 7, "response_sd": 3}
    found = recover(generate_task("changepoint", 100), ["delta", "changepoint"], 4, truth=truth)
    assert found.confusion.to_numpy().tolist() == [[1, 0], [0, 1]]


def test_t_test_power_matches_simulation_and_cohens_table():
    groups = np.random.default_rng(0).normal(size=(2, 20_000, 12))
    significant = stats.ttest_ind(groups[0] + 0.8, groups[1], axis=1).pvalue < 0.05
    assert t_test_power(0.8, np.array(12)) == pytest.approx(significant.mean(), abs=0.01)
    assert [people_needed(size) for size in (0.5, 0.8, 0.0)] == [64, 26, np.inf]


def test_more_trials_need_fewer_people():
    truth = {"response_sd": 15, "learning_rate": (0.5, 0.5)}
    options = {"model": "delta", "parameter": "learning_rate", "truth": truth, "simulations": 30}
    power = power_analysis(1.5, ["changepoint"], [30, 600], **options)
    long, short = power.table.itertuples()
    assert (long.trials, short.trials) == (600, 30)
    assert power.error_free_people == people_needed(np.log(1.5) / 0.5)
    assert power.error_free_people <= long.people < short.people_lower
    assert (
        power.findings()[0] == "The groups differ in learning_rate of 'delta' by a factor of 1.5."
    )
    close = power_analysis(1.5, ["changepoint"], [30, 31], **options)
    assert "cannot tell it apart" in close.findings()[-1]


def test_jobs_past_the_limits_are_refused_at_once():
    task = generate_task("changepoint")
    with pytest.raises(ApophanyError, match="limit"):
        recover(task, "all", 10**6)
    with pytest.raises(ApophanyError, match="at most"):
        simulate(task, "delta", 10**12)
    with pytest.raises(ApophanyError, match="10,000"):
        generate_task("oddball", 10**9)


def test_sorting_measures_expected_precision_better_than_reversal():
    experiment = load_experiment("which_task")
    settings = experiment.parameters(tasks=("sorting", "reversal"), trials=(30,), participants=20)
    dataset = experiment.run(settings, 0)
    sorting, reversal = dataset["rmse"].to_numpy().ravel()
    assert sorting < 0.6 < reversal
    assert len(experiment.plot(dataset).axes) == len(experiment.findings(dataset)) == 2


def test_recovery_experiment():
    experiment = load_experiment("recovery")
    dataset = experiment.run(experiment.parameters(model="delta", participants=30), 0)
    assert dataset["correlation"].sel(parameter="learning_rate") > 0.8
    assert len(experiment.plot(dataset).axes) == len(experiment.findings(dataset)) == 5
    assert len(dataset.to_netcdf(engine="h5netcdf"))
