"""Commands that fit models to behaviour, and put questions to a fit."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from apophany.cli import participants_options as shared
from apophany.cli import planning
from apophany.cli.common import (
    Folder,
    Json,
    Missing,
    Scheduler,
    Seed,
    Where,
    Workers,
    note,
    parse_where,
    progress_bar,
)

commands = Typer()

People = Annotated[
    Path | None, Option(metavar="FILE", help="A table of the groups and covariates.")
]
Subject = Annotated[str, Option(metavar="COLUMN", help="Its column of IDs.")]


@commands.command()
@shared.reads_tables
def fit(
    files: shared.Files,
    out: Folder,
    task: Annotated[
        str, Option(metavar="NAME", help=f"What the files hold: prediction, {shared.TASKS}.")
    ] = "prediction",
    *,
    table: shared.TableOptions,
    model: shared.Models = None,
    prior: shared.Priors = None,
    effective_draws: shared.Draws = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what was understood, and stop.")
    ] = False,
    json: Json = False,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit models to each participant's session. After an interruption, the same command resumes."""
    from apophany import behaviour
    from apophany.behaviour.inference.fitting import is_quick
    from apophany.behaviour.tasks.reading import read
    from apophany.studies.fit_report import report_fit

    setup = table.setup(task, prior)
    trials = table.read(files, setup)
    understood, sessions, problems = read(trials, setup)
    models = setup.models(shared.names(model), understood)
    note(
        f"To fit: {understood.describe()}; {len(sessions):,} of {len(sessions) + len(problems):,} "
        f"sessions, under {', '.join(own.name for own in models)}."
    )
    if dry_run:
        with shared.claimed(out, "fit", files):  # so that a clash shows too
            for problem in problems:
                note(f"Left out. {problem}")
        return
    here = is_quick(models, sessions) and not (workers or scheduler)
    with shared.resumable(out, "fit", files) as journal:
        with shared.running("Fitting", workers, scheduler, here) as run:
            result = behaviour.fit(
                trials,
                [own.learner for own in models],
                setup,
                effective_draws=effective_draws,
                seed=seed,
                journal=journal,
                **run,
            )
        report = report_fit(result, out)
    shared.show(result, [*behaviour.compare(result).verdict, *result.notes], json)
    note(f"Report: {report}")


@commands.command()
def compare(
    fits: Annotated[list[Path], Argument(metavar="FIT...", help="Folders written by fit.")],
    people: People = None,
    subject: Subject = "subject",
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Also ask whether groups use the same models.")
    ] = None,
    where: Where = None,
    missing: Missing = None,
    out: shared.MaybeFolder = None,
    json: Json = False,
) -> None:
    """Compare fitted models with each other, with chance and with a simple baseline."""
    from apophany import behaviour
    from apophany.data.fits import load_fit

    table = None
    if people:
        from apophany.data.trials import read_people

        groups = [group] if group else []
        table = read_people(
            people, subject, groups, where=parse_where(where), missing=missing or ()
        )
    result = behaviour.compare(*map(load_fit, fits), people=table, group=group)
    if out:
        from apophany.studies.fit_report import report_comparison

        with shared.claimed(out, "comparison", [*fits, people]):
            report = report_comparison(result, out)
        note(f"Report: {report}")
    shared.show(result, [], json)


@commands.command()
def group(
    fit: Annotated[Path, Argument(metavar="FIT", help="A folder written by fit.")],
    model: Annotated[
        str | None, Option(metavar="NAME", help="[default: sticky, or else the first fitted]")
    ] = None,
    parameter: Annotated[
        str | None,
        Option(metavar="NAME", help="The one to print, or all.  [default: the model's first]"),
    ] = None,
    people: People = None,
    subject: Subject = "subject",
    group: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Groups to compare. Repeatable.")
    ] = None,
    covariate: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A score, say. Repeatable.")
    ] = None,
    formula: Annotated[
        str | None,
        Option(
            help="Predictors from --people or the trials, such as "
            '"diagnosis * condition + paranoia".'
        ),
    ] = None,
    where: Where = None,
    missing: Missing = None,
    effective_draws: Annotated[
        int | None,
        Option(min=400, max=10_000, help="Sample until the parameter's terms have this many."),
    ] = None,
    out: shared.MaybeFolder = None,
    json: Json = False,
    seed: Seed = 0,
    workers: Workers = None,
) -> None:
    """Infer the population's means, sds and effects, and each person's shrunken estimates."""
    from apophany import behaviour
    from apophany.behaviour.analysis.design import formula_columns
    from apophany.data.fits import load_fit
    from apophany.data.trials.people import read_people, refuse_coded_predictors
    from apophany.errors import ApophanyError

    groups, covariates, table = group or [], covariate or [], None
    if people:
        table = read_people(
            people,
            subject,
            groups,
            covariates,
            columns=formula_columns(formula),
            where=parse_where(where),
            missing=missing or (),
        )
    if (where or missing) and not (people and (groups or covariates or formula)):
        raise ApophanyError("--where and --missing apply to the predictors of --people.")
    with shared.claimed(out, "group", [fit, people]):
        stored = load_fit(fit)
        kept = set(stored.descriptors) - {"subject", "session", *(() if table is None else table)}
        predictors = [*groups, *covariates, *formula_columns(formula)]
        refuse_coded_predictors(stored.descriptors, [name for name in predictors if name in kept])
        with progress_bar("Sampling the population") as bar:
            result = behaviour.infer_group(
                stored,
                model,
                parameter,
                table,
                groups=groups,
                covariates=covariates,
                seed=seed,
                formula=formula,
                effective_draws=effective_draws,
                workers=workers,
                progress=bar,
            )
        if out:
            from apophany.studies.fit_report import report_group

            report = report_group(result, out)
    shared.show(result, result.notes, json)
    if out:
        note(f"Report: {report}")


commands.add_typer(planning.commands)
