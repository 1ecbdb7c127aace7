import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from behaviour.people import delta_people, delta_person, estimate

from apophany.behaviour import (
    LEARNERS,
    Batched,
    Learner,
    Parameter,
    Setup,
    compare,
    fit,
    infer_group,
    predictive_checks,
)
from apophany.data.fits import load_fit
from apophany.errors import ApophanyError
from apophany.studies.fit_report import report_fit

RATES = [0.1, 0.4, 0.8]


@pytest.mark.parametrize("timing", ["before", "after"])
def test_learning_rates_are_found_and_the_wrong_timing_is_refused(timing):
    trials, other = (
        delta_people(RATES, timing=timing),
        {"before": "after", "after": "before"}[timing],
    )
    found = fit(trials, "delta", Setup(timing=timing))
    assert estimate(found)["estimate"].to_numpy() == pytest.approx(RATES, abs=0.05)
    assert estimate(found, "response_sd")["estimate"].to_numpy() == pytest.approx(4, abs=0.8)
    with pytest.raises(ApophanyError, match=f"Set the response timing to '{timing}'"):
        fit(trials, "delta", Setup(timing=other))


@pytest.mark.parametrize("rate", [0.3, 1.0])
def test_a_noiseless_agent_is_fitted(rate):
    found = fit(delta_person(rate=rate, sd=0), "delta", Setup(scale=(0, 100)))
    assert estimate(found)["estimate"].item() == pytest.approx(rate, abs=0.01)
    assert not found.notes


def test_units_change_only_the_units():
    trials, factor = delta_person(trials=60), 1 / 300
    other = trials.assign(
        **{name: 7 + factor * trials[name] for name in ("observation", "response")}
    )
    one, two = (fit(table, ["sticky", "hgf"], effective_draws=50) for table in (trials, other))
    units = {"expected_precision": -2, "response_sd": 1, "observation_sd": 1, "drift_variance": 2}
    units["repeat_reach"] = 1
    expected = one.estimates["estimate"] * factor ** one.estimates["parameter"].map(units).fillna(0)
    assert two.estimates["estimate"].to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-5)
    pd.testing.assert_frame_equal(one.scores, two.scores)
    salience = [found.trialwise("sticky")["salience"].to_numpy() for found in (one, two)]
    assert salience[1] == pytest.approx(salience[0] / factor)


def test_a_session_is_the_same_alone_in_company_and_on_any_executor():
    first = delta_person("0", trials=40)
    noise = np.random.default_rng(0).normal(0, 3, (17, 40))
    alike = [first.assign(subject=str(i), response=first["response"] + noise[i]) for i in range(17)]
    calls, setup = [], Setup(scale=(0, 100))
    with ThreadPoolExecutor(2) as pool:
        together = fit(
            pd.concat(alike), "kalman", setup, executor=pool, progress=lambda *c: calls.append(c)
        )
    alone = fit(alike[3], "kalman", setup).estimates
    assert alone.equals(together.estimates.query("subject == '3'").reset_index(drop=True))
    assert calls[-1] == (51, 51)  # with chance and the baseline
    assert pickle.loads(pickle.dumps(together)).estimates.equals(together.estimates)


def test_blocks_reset_beliefs_and_gaps_do_what_they_should():
    trials = delta_person(trials=40).assign(block=np.repeat(["x", "y"], 20), exclude=False)
    trials.loc[5, "response"] = trials.loc[10, "observation"] = np.nan
    trials.loc[30:32, "exclude"] = True
    found = fit(trials, "delta", Setup(scale=(0, 100), priors={"learning_rate": 0.5}))
    expected, belief = [], 50.0
    for row in trials.itertuples():
        belief = 50.0 if row.Index == 20 else belief
        expected.append(belief)
        belief = belief if np.isnan(row.observation) else (belief + row.observation) / 2
    assert found.trialwise("delta")["prediction"].to_numpy() == pytest.approx(expected)
    assert found.trialwise("delta")["learning_rate"].dropna().to_numpy() == pytest.approx(0.5)
    assert found.scores["responses"].item() == 36


def test_excluded_responses_do_not_count():
    trials = delta_person().assign(exclude=np.arange(120) % 7 == 3)
    changed = trials.assign(
        response=trials["response"].mask(trials["exclude"], trials["observation"])
    )
    # A response that is not scored can still be repeated, so repeats are turned off.
    setup = Setup(priors={"repeat_rate": 0})
    assert fit(trials, "delta", setup).scores.equals(fit(changed, "delta", setup).scores)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: t.assign(response=np.nan), "0 responses"),
        (lambda t: t.head(4), "4 observations"),
        (lambda t: t.assign(observation=50.0), "observations are the same"),
        (lambda t: t.assign(response=t["response"] + 500), "not on the scale"),
        (lambda t: t.assign(observation=t["observation"].mask(t.index == 9, -999)), "-999"),
        (lambda t: t.assign(response=t["response"].mask(t.index == 9, np.inf)), "infinite"),
        (lambda t: t.assign(response=t["observation"]), "own row"),
        (lambda t: t.assign(block=t.index % 2), "order of the trials"),
        (lambda t: pd.concat([t] * 84), "over the limit"),
    ],
)
def test_an_unusable_participant_is_named_and_costs_nobody_else(spoil, cause):
    good, bad = (
        delta_person("good").assign(block=1),
        spoil(delta_person("bad", seed=1).assign(block=1)),
    )
    found = fit(pd.concat([bad, good]), "delta", effective_draws=50)
    assert found.recordings["subject"].tolist() == ["good"]
    assert found.problems[0].subject == "bad"
    assert cause in found.problems[0].problem
    with pytest.raises(ApophanyError, match=cause):
        fit(bad, "delta")


def test_a_session_that_one_model_cannot_fit_keeps_the_other_models_results(tmp_path):
    def fussy(inputs, values):
        signals = LEARNERS["delta"].update.run(inputs, values)
        return {name: s * (np.nan if len(s) == 50 else 1) for name, s in signals.items()}

    own = replace(LEARNERS["delta"], name="fussy", update=Batched(fussy))
    people = [delta_person(str(i), seed=i).head(50 if i == 0 else 60) for i in range(6)]
    setup = Setup(scale=(0, 100), priors={"repeat_rate": 0, "persistence": 0})
    report_fit(fit(pd.concat(people), [own, "delta"], setup), tmp_path)
    found, others = load_fit(tmp_path), fit(pd.concat(people[1:]), [own, "delta"], setup)
    alone = fit(people[0], "delta", setup)

    assert [(p.subject, "fussy" in p.problem) for p in found.problems] == [("0", True)]
    assert "left out" not in found.headline()
    first = found.estimates.query("subject == '0'").set_index("model")["estimate"]
    assert first["fussy"].isna().all()
    assert first["delta"].tolist() == alone.estimates["estimate"].tolist()
    pd.testing.assert_frame_equal(compare(found).table, compare(others).table)
    assert found.information("fussy", "learning_rate") == pytest.approx(
        others.information("fussy", "learning_rate")
    )
    group = infer_group(found, own)
    assert "participants: 5" in group.headline()
    assert any("Subject 0" in note for note in group.notes)


def test_a_learner_of_ones_own():
    def update(observations, rate):
        return pd.Series([0.0, *observations]).ewm(alpha=rate, adjust=False).mean()[1:]

    parameters = [Parameter("rate", 0.75, 1.5, "logit")]
    found = fit(delta_person(), [Learner("own", update, parameters), "delta"], effective_draws=50)
    assert np.ptp(found.scores["log_evidence"]) < 0.3
    for broken, cause in ((lambda x, rate: x * np.nan, "NaN"), (lambda x, rate: x[1:], "one row")):
        with pytest.raises(ApophanyError, match=cause):
            fit(delta_person(), Learner("own", broken, parameters))


@pytest.mark.parametrize("timing", ["before", "after"])
def test_checks_show_a_constant_learning_rate(timing):
    trials = delta_people([0.6] * 3, sd=0.2, timing=timing)
    checks = predictive_checks(
        fit(
            trials,
            "delta",
            Setup(timing=timing, scale=(0, 100), priors={"lapse_rate": 0, "repeat_rate": 0}),
        )
    )
    assert set(checks["source"]) == {"participants", "delta"}
    assert set(checks["check"]) == {"error", "change"}
    assert checks["value"].to_numpy() == pytest.approx(0.6, abs=0.04)


def test_wrong_names_get_the_nearest_right_one():
    with pytest.raises(ApophanyError, match="Did you mean 'sticky'"):
        fit(delta_person(), "stiky")
    with pytest.raises(ApophanyError, match="Did you mean 'lapse_rate'"):
        fit(delta_person(), "delta", Setup(priors={"lapserate": 0}))


def test_a_fit_prints_readably_and_escapes_names():
    learner = Learner("<b>", lambda x, gain: gain * x, [Parameter("gain", 0.5, 1.0)])
    found = fit(delta_person(), learner, effective_draws=50)
    assert "participants: 1" in repr(found)
    assert "&lt;b&gt;" in found._repr_html_()
    assert "<b>" not in found._repr_html_()


def test_a_journal_resumes_and_notices_a_changed_scale():
    trials, journal, calls = delta_people(RATES, trials=30), {}, []

    def stop(done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(trials, "delta", journal=journal, progress=stop)
    resumed = fit(trials, "delta", journal=journal, progress=lambda *c: calls.append(c))
    assert calls[0] == (4, 9)
    assert resumed.tree.identical(fit(trials, "delta").tree)
    fit(
        trials, "delta", Setup(scale=(0, 200)), journal=journal, progress=lambda *c: calls.append(c)
    )
    assert calls[-10] == (0, 9)


def test_a_parameter_that_the_trials_cannot_measure_is_named():
    idle = Parameter("idle", 1.0, 1.0)
    learner = Learner("own", lambda x, rate, _: rate * x, [Parameter("rate", 0.5, 1.0), idle])
    notes = fit(delta_person(trials=40), [learner, "paper"], effective_draws=50).notes
    named = [note.split(",")[0] for note in notes]
    assert "Not identified: idle of 'own'" in named and "Not identified: rate of 'own'" not in named
    assert "Not identified: expected_precision of 'paper'" in named
