"""The worked analyses of docs/worked-analysis.md, on seven public data sets.

Usage: python examples/worked_analysis.py DATA OUT [NAME...]

DATA has a folder for each data set; the docs say where they come from. Each fit is saved under OUT
with its report, and is loaded from there if it exists already. NAME chooses among the analyses.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

from apophany.behaviour import Setup, compare, fit, infer_group
from apophany.data.figures import save_figure
from apophany.data.fits import load_fit
from apophany.data.trials import read_people
from apophany.data.trials.tasks import read_task
from apophany.plots.fits import plot_checks
from apophany.studies.fit_report import report_fit
from apophany.studies.journal import open_store
from apophany.studies.workers import open_executor

DATA, OUT = map(Path, sys.argv[1:3])


def trials_of(name, setup, **columns):
    return read_task(DATA / name / "trials.csv", setup, columns)


def people_of(name, *columns):
    return read_people(DATA / name / "people.csv", "subject", columns=columns)


def fitted(name, trials, setup, models="all"):
    """Fit the models to a data set, and say which predicts held-out trials best."""
    if not (OUT / name / "fit.nc").exists():
        with open_store(OUT / f"{name}.sqlite") as journal, open_executor() as executor:
            report_fit(fit(trials, models, setup, executor=executor, journal=journal), OUT / name)
    result = load_fit(OUT / name)
    save_figure(plot_checks(result), OUT / f"{name}-checks.png")
    show(result, compare(result))
    return result


def show(*results):
    for result in results:
        print(result, *getattr(result, "notes", ())[:12], sep="\n", end="\n\n", flush=True)


def by_group(measures, people, group, *names):
    """Each group's mean of some model-free measures, and Welch's t between the two."""
    table = measures.merge(people).groupby(group)
    for name in names:
        t = stats.ttest_ind(*(values for _, values in table[name]), equal_var=False).statistic
        print(f"{name}: {table[name].mean().round(3).to_dict()}, t = {t:.2f}")


def jget():
    """Does expected precision follow delusion-proneness, and is it reliable?"""
    setup = Setup(scale=(0, 100))
    trials = trials_of("jget", setup, observation="outcome", subject="ID", session="session")
    result = fitted("jget", trials, setup)
    scores = read_people(DATA / "jget" / "subjects.csv", "ID", covariates=["pdi_total"])
    for model in ("delta", "sticky"):
        show(infer_group(result, model, people=scores, covariates=["pdi_total"]))


def helicopter():
    """Do the age groups differ, and does the task's noise act differently on them?"""
    setup = Setup(scale=(0, 300))
    columns = {
        "session": "noise_sd",
        "exclude": "helicopter_visible",
        "change_point": "changepoint",
    }
    result = fitted("helicopter", trials_of("helicopter", setup, **columns), setup)
    formula = "C(group, contr.treatment('younger_adults')) * noise_sd"
    for model in ("delta", "sticky"):
        show(infer_group(result, model, formula=formula))


def reversal():
    """Does the mixture learner predict choices best, and do the young and the old differ?"""
    setup, people = Setup(task="reversal"), people_of("reversal", "age_group")
    result = fitted("reversal", trials_of("reversal", setup), setup)
    by_group(result.measures, people, "age_group", "win_switch", "accuracy")
    show(*compare(result, people=people, group="age_group").verdict[-3:])
    show(infer_group(result, "causes", people=people, groups=["age_group"]))


def probability():
    """How near are people to the ideal observer, and which model predicts them best?"""
    setup = Setup(task="probability")
    trials = trials_of("probability", setup, observation="outcome", response="estimate")
    # Our `changepoint` expects any probability. This observer knows the task's range and hazard.
    grid, beliefs = np.linspace(0.1, 0.9, 401)[1::2], []
    for _, outcomes in trials.groupby(["subject", "block"], sort=False)["observation"]:
        mass = np.ones(len(grid))
        for outcome in outcomes:
            mass *= grid if outcome else 1 - grid
            mass /= mass.sum()
            beliefs.append(mass @ grid)
            mass = 0.95 * mass + 0.05 / len(grid)
    each = trials.assign(ideal=beliefs).groupby("subject")[["response", "ideal"]].corr()
    print(f"Mean correlation with the ideal observer: {each.iloc[::2, 1].mean():.2f}")
    fitted("probability", trials, setup)


def dictator():
    """Does expected precision follow paranoia? The outcome that is learnt is an unfair split."""
    setup = Setup(task="probability", scale=(0, 100))
    people = people_of("dictator", "persecution")
    for rating in ("self_interest", "harmful_intent"):
        trials = trials_of("dictator", setup, observation="fair", response=rating)
        means = trials.groupby("subject", as_index=False)["response"].mean().merge(people)
        r, p = stats.pearsonr(means["persecution"], means["response"])
        print(f"Persecution and mean {rating}: r = {r:.3f}, p = {p:.1g}")
    result = fitted("dictator", unfair := trials.eval("observation = 1 - observation"), setup)
    show(infer_group(result, "delta", "lapse_rate", people, covariates=["persecution"]))
    # With the learner's other parameters free, the chains do not converge. Twenty ratings identify
    # none of them, so they are held at their priors' medians.
    held = {"concentration": 2, "stickiness": 0.85, "first_belief": 0.5}
    result = fitted("dictator-held", unfair, replace(setup, priors=held), "causes")
    show(infer_group(result, "causes", people=people, covariates=["persecution"]))


def detection():
    """Does a learnt expectation predict answers and confidence better than signal detection?"""
    setup = Setup(task="detection")
    columns = {"intensity": "present", "response": "said_yes", "confidence": "confidence"}
    trials = trials_of("detection", setup, exclude="exclude", **columns)
    measures = fitted("detection", trials, setup).measures
    names = ["d_prime", "false_alarm_rate", "yes_confidence_auc", "no_confidence_auc"]
    print(f"{len(measures)} people: {measures[names].mean().round(3).to_dict()}\n")


def sinewave():
    """Do patients and controls differ, and does exposure act differently on them?"""
    setup, people = Setup(task="detection"), people_of("sinewave", "group")
    result = fitted("sinewave", trials_of("sinewave", setup, session="phase"), setup)
    for phase, measures in result.measures.groupby("session", sort=False):
        print(phase)
        by_group(measures, people, "group", "criterion", "false_alarm_rate")
    formula = "group * C(phase, contr.treatment('pre'))"
    found = infer_group(result, "sdt", "all", people, formula=formula)
    show(found.table.drop(columns="meaning").round(3).to_string())


if __name__ == "__main__":
    for analysis in (jget, helicopter, reversal, probability, dictator, detection, sinewave):
        if analysis.__name__ in (sys.argv[3:] or [analysis.__name__]):
            print(f"# {analysis.__name__}: {analysis.__doc__}\n")
            analysis()
