"""Whether each model's main parameter comes back, at the real data's lengths and spreads.

Usage: python benchmarks/task_recovery.py FITS [PEOPLE] [TASK[:MODEL]...]

FITS is the folder that examples/worked_analysis.py wrote. Each simulated parameter has the mean and
the sd of the real people's estimates; without real data, people come from the priors. The fit has
every parameter free, under the default priors.
"""

import sys
from pathlib import Path

from apophany.behaviour import Setup, generate_task, recover
from apophany.behaviour.parameters import from_line, to_line
from apophany.data.fits import load_fit
from apophany.studies.workers import open_executor

# Name: the schedule, its length, the setup, and the real fit.
DESIGNS = {
    "sorting": ("sorting", 40, Setup(task="sorting", scale=(0, 100)), None),
    "reversal": ("reversal", 128, Setup(task="reversal"), "reversal"),
    "ratings": ("probability", 20, Setup(task="probability", scale=(0, 100)), "dictator"),
    "probability": ("probability", 1125, Setup(task="probability"), "probability"),
    "beads": ("beads", 120, Setup(task="beads"), None),
    "decisions": ("beads", 240, Setup("decision", task="beads"), None),
    "detection": ("detection", 360, Setup(task="detection"), None),
    "yes_no": ("detection", 180, Setup("confidence", task="detection"), "detection"),
}


def like_real_people(fit, model):
    for name, own in fit.estimates.query("model == @model").dropna().groupby("parameter"):
        link = fit.draws(model, name).attrs["link"]
        lines = to_line(own["estimate"], link)
        yield name, (float(from_line(lines.mean(), link)), float(lines.std()))


if __name__ == "__main__":
    people = int(sys.argv[2]) if sys.argv[2:] else 200
    with open_executor() as executor:
        for asked in sys.argv[3:] or DESIGNS:
            name, _, model = asked.partition(":")
            schedule, trials, setup, real = DESIGNS[name]
            table, fit = (
                generate_task(schedule, trials, people),
                real and load_fit(Path(sys.argv[1], real)),
            )
            if name == "yes_no":  # the real task has one level, on half of the trials
                table["intensity"] = 1.0 * (
                    table["intensity"].sample(frac=1, random_state=0).to_numpy() > 0.25
                )
            for learner in setup.learners(model or "all"):
                truth = fit and dict(like_real_people(fit, learner.name))
                found = recover(
                    table,
                    learner,
                    people,
                    setup,
                    truth=truth,
                    effective_draws=50 if learner.slow else None,
                    executor=executor,
                )
                row = found.summary().iloc[0]
                print(
                    f"| {name} | {trials} | `{learner.name}` | `{row['parameter']}` | "
                    f"{row['correlation']:.2f} | {row['rmse']:.2f} | {row['coverage']:.0%} |",
                    *found.notes[:1],
                    flush=True,
                )
