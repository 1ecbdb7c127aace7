"""Commands that plan a study, and test its fits, on simulated participants."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from apophany.cli import participants_options as shared
from apophany.cli.common import Folder, Json, Scheduler, Seed, Workers, note
from apophany.errors import ApophanyError

commands = Typer()


@commands.command()
def models(
    task: Annotated[str | None, Argument(help="Show this task's parameters and priors.")] = None,
) -> None:
    """List each task's models, those of installed plug-ins included."""
    from apophany.behaviour import registry

    for name in [task] if task else registry.task_names():
        kind = registry.task_class(name)
        print(f"{kind.name}: columns {' or '.join(', '.join(f) for f in kind.forms(False))}")
        for learner in registry.learners_of(kind).values():
            print(f"  {learner.name:15} {learner.description}")
            for p in learner.parameters if task else ():
                print(f"  {'':17} {p.name}: median {p.median:g}, spread {p.spread:g} ({p.link})")


@commands.command()
def task(
    name: Annotated[str, Argument(help=f"One of: {shared.SCHEDULES}.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="The table to write.")],
    trials: shared.Trials = None,
    sequences: Annotated[int, Option(help="Different sequences to generate.")] = 1,
    noise_sd: Annotated[
        float | None, Option(help="Sd of the observations to predict.  [default: 7]")
    ] = None,
    hazard_rate: Annotated[
        float | None,
        Option(help="Probability of a change a trial.  [default: 0.1 for predictions, else 0.05]"),
    ] = None,
    design: shared.Design = None,
    seed: Seed = 0,
) -> None:
    """Generate a task's schedule: what a participant is shown."""
    from apophany.behaviour import generate_task
    from apophany.data.tables import write_csv

    given = {"noise_sd": noise_sd, "hazard_rate": hazard_rate} | shared.settings(design)
    write_csv(generate_task(name, trials, sequences, seed=seed, **given), out)
    note(f"Wrote {out}")


@commands.command()
@shared.reads_tables
def simulate(
    out: Folder,
    files: shared.Sequences = None,
    model: shared.OneModel = None,
    people: Annotated[
        int | None, Option(help="Participants.  [default: one a session, or 20 for a task]")
    ] = None,
    truth: shared.Truth = None,
    task: shared.Task = None,
    trials: shared.Trials = None,
    design: shared.Design = None,
    *,
    table: shared.TableOptions,
    seed: Seed = 0,
) -> None:
    """Simulate participants. Writes simulated.csv, which fit reads, and truth.csv."""
    from apophany import behaviour
    from apophany.data.outputs import results_folder
    from apophany.data.tables import write_csv

    with results_folder(out, "simulation", ("simulated.csv", "truth.csv"), files or ()) as stage:
        schedules, setup = table.schedules(files, table.setup(task, truth), trials, design, seed)
        people = 20 if people is None and not files else people
        result = behaviour.simulate(schedules, model, people, setup, seed=seed)
        write_csv(result.trials, stage / "simulated.csv")
        write_csv(result.truth, stage / "truth.csv")
    shared.show(result, [f"Not simulated. {problem}" for problem in result.problems])
    note(f"Trials: {out / 'simulated.csv'}")


@commands.command()
@shared.reads_tables
def recover(
    files: shared.Sequences = None,
    out: shared.MaybeFolder = None,
    model: shared.Models = None,
    people: Annotated[int, Option(help="Participants to simulate from each model.")] = 50,
    truth: shared.Truth = None,
    prior: shared.Priors = None,
    task: shared.Task = None,
    trials: shared.Trials = None,
    design: shared.Design = None,
    *,
    table: shared.TableOptions,
    effective_draws: shared.Draws = None,
    json: Json = False,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Test whether fitting recovers the parameters, and the model, of simulated people."""
    from apophany import behaviour
    from apophany.studies.fit_report import report_recovery

    schedules, setup = table.schedules(files, table.setup(task, prior), trials, design, seed)
    with shared.resumable(out, "recovery", files or ()) as journal:
        with shared.running("Recovering", workers, scheduler) as run:
            result = behaviour.recover(
                schedules,
                shared.names(model),
                people,
                setup,
                truth=shared.priors(truth),
                effective_draws=effective_draws,
                seed=seed,
                journal=journal,
                **run,
            )
        report = out and report_recovery(result, out)
    shared.show(result, result.notes, json)
    if len(result.confusion) > 1 and not json:
        print(f"\n{result.confusion.round(2).to_string()}")
    if report:
        note(f"Report: {report}")


@commands.command()
@shared.reads_tables
def power(
    files: shared.Sequences = None,
    ratio: Annotated[float, Option(help="The factor between the groups' values.")] = 2.0,
    difference: Annotated[
        float | None, Option(help="In its place, the difference on the parameter's own scale.")
    ] = None,
    task: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="The task that the files hold; or those to generate, repeated.  [default: "
            "changepoint, oddball and returning]",
        ),
    ] = None,
    trials: Annotated[list[int], Option(help="Repeatable.")] = [60, 120, 240],  # noqa: B006
    model: shared.OneModel = None,
    parameter: Annotated[
        str | None, Option(metavar="NAME", help="[default: the model's first]")
    ] = None,
    truth: shared.Truth = None,
    simulations: Annotated[int, Option(help="People to simulate for each design.")] = 40,
    *,
    table: shared.TableOptions,
    out: shared.MaybeFolder = None,
    json: Json = False,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """How many trials and people detect a difference between two groups, and on which task."""
    from apophany.behaviour import power_analysis
    from apophany.behaviour.tasks.prediction import Prediction
    from apophany.studies.fit_report import report_power

    tasks = shared.names(task) or Prediction.schedules
    if files and task and len(tasks) > 1:
        raise ApophanyError("With files, --task names the one task that they hold.")
    setup = table.setup(tasks[0], None)
    own = files and {"yours": table.read(files, setup, schedule=True)}
    with shared.resumable(out, "power", files or ()) as journal:
        with shared.running("Simulating", workers, scheduler) as run:
            result = power_analysis(
                ratio,
                own or tasks,
                trials,
                model=model,
                parameter=parameter,
                truth=shared.priors(truth),
                simulations=simulations,
                seed=seed,
                setup=setup,
                difference=difference,
                journal=journal,
                **run,
            )
        report = out and report_power(result, out)
    shared.show(result, result.notes, json)
    if report:
        note(f"Report: {report}")
