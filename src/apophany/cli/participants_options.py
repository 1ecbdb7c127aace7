"""The options that the fitting commands share, and what they are turned into."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from apophany.cli.common import Missing, Where, note, parse_where, progress_bar
from apophany.errors import ApophanyError

if TYPE_CHECKING:
    from pandas import DataFrame

    from apophany.behaviour import Setup
    from apophany.behaviour.display import Displayed
    from apophany.behaviour.parameters import Prior

TASKS = "sorting, reversal, probability, beads, detection"
SCHEDULES = f"changepoint, oddball, returning, {TASKS}"
_PRIOR = "NAME=VALUE fixes a parameter, and NAME=MEDIAN:SPREAD sets its distribution. Repeatable."
_NOTES_SHOWN = 20
_COUNTS = "hits", "misses", "false_alarms", "correct_rejections"


def _column(meaning: str) -> Any:
    return Option(metavar="COLUMN", help=meaning, show_default=False)


Files = Annotated[list[Path], Argument(metavar="FILE...", help="Trial tables, or folders of them.")]
Sequences = Annotated[
    list[Path] | None,
    Argument(metavar="[FILE...]", help="Your own trial tables, in place of a generated task."),
]
OneModel = Annotated[
    str | None, Option(metavar="NAME", help="A model of the task.  [default: the mixture learner]")
]
Models = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A model of the task, or all. Repeatable. `models` lists them."),
]
Priors = Annotated[list[str] | None, Option(metavar="NAME=...", help=f"For the fit: {_PRIOR}")]
Truth = Annotated[
    list[str] | None, Option("--set", metavar="NAME=...", help=f"For simulating: {_PRIOR}")
]
Task = Annotated[
    str | None,
    Option(metavar="NAME", help=f"The task that the files hold, or to generate: {SCHEDULES}."),
]
Trials = Annotated[
    int | None, Option(help="Trials in a generated task.  [default: the task's; 240 predictions]")
]
Design = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="A generated task's setting, such as options=3. Repeatable."),
]
Draws = Annotated[
    int | None, Option(help="For each posterior.  [default: 400; 120 for the mixture learners]")
]
MaybeFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Also write tables and a report here.")
]


@dataclass(frozen=True)
class TableOptions:
    """How a trial table is read. Unless it is named, a column has the name of its option."""

    observation: Annotated[
        list[str] | None, _column("What the participant saw. For sorting, once for each feature.")
    ] = None
    response: Annotated[str | None, _column("What the participant answered.")] = None
    subject: Annotated[
        str | None, _column("The person.  [default: subject, or the file's name]")
    ] = None
    session: Annotated[str | None, _column("Each session gets its own estimates.")] = None
    block: Annotated[
        str | None, _column("Beliefs reset here: labels, or 1 on a block's first row.")
    ] = None
    exclude: Annotated[str | None, _column("1 where the response is not to be scored.")] = None
    change_point: Annotated[str | None, _column("1 at a change point, for the checks.")] = None
    choice: Annotated[str | None, _column("Reversal: the option chosen.")] = None
    reward: Annotated[str | None, _column("Reversal: what it paid.")] = None
    better_option: Annotated[str | None, _column("Reversal: the best option, for accuracy.")] = None
    jars: Annotated[
        str | None, _column("Beads: the majority's share of a jar. A number will also do.")
    ] = None
    decision: Annotated[str | None, _column("Beads: the jar named; empty while drawing on.")] = None
    intensity: Annotated[
        str | None, _column("Detection: 0 for no target, or else its strength, up to 1.")
    ] = None
    confidence: Annotated[str | None, _column("Detection: the confidence in the answer.")] = None
    counts: Annotated[
        tuple[str, str, str, str] | None,
        Option(
            metavar="HITS MISSES FALSE_ALARMS REJECTIONS",
            help="Detection: columns of counts, in place of trials.",
        ),
    ] = None
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=COLUMN", help="Any other column of the task. Repeatable."),
    ] = None
    where: Where = None
    missing: Missing = None
    response_timing: Annotated[
        str | None,
        Option(
            metavar="before|after",
            help="Whether a response came before or after its row's observation.  [default: before "
            "for a prediction, after for a probability]",
        ),
    ] = None
    response_model: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="prediction or judgement (new or same cause?); for beads, probability or "
            "decision; for detection, answer or confidence.",
        ),
    ] = None
    scale: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="The task's range.  [default: the whole table's extremes]"),
    ] = None
    circular: Annotated[
        bool | None, Option(help="Whether --scale is a circle, as for angles.", show_default=False)
    ] = None

    def setup(self, task: str | None, assignments: list[str] | None) -> "Setup":
        from apophany.behaviour import Setup

        # A column that only one response model reads asks for that model, in a simulation too.
        implied = "decision" if self.decision else "confidence" if self.confidence else None
        response, timing = self.response_model or implied, self.response_timing
        return Setup(
            response and response.lower(),
            timing and timing.lower(),
            self.scale,
            priors(assignments),
            task or "prediction",
            self.circular,
        )

    def read(self, files: list[Path], setup: "Setup", schedule: bool = False) -> "DataFrame":
        from apophany.behaviour.tasks.schedules import feature_names
        from apophany.data.trials.tasks import read_task

        roles = [f.name for f in fields(self)][1 : [f.name for f in fields(self)].index("counts")]
        named: dict[str, Any] = {role: getattr(self, role) for role in roles}
        named |= dict(
            zip(feature_names(len(self.observation or ())), self.observation or (), strict=False)
        )
        named |= dict(zip(_COUNTS, self.counts or (), strict=False)) | assigned(self.column)
        with suppress(ValueError):
            named["jars"] = float((self.jars or "").replace(",", "."))
        named = {role: name for role, name in named.items() if name is not None}
        where, missing = parse_where(self.where), self.missing or ()
        return read_task(files, setup, named, note, where=where, missing=missing, schedule=schedule)

    def schedules(
        self,
        files: list[Path] | None,
        setup: "Setup",
        trials: int | None,
        design: list[str] | None,
        seed: int,
    ) -> tuple["DataFrame", "Setup"]:
        """The user's sessions, or a generated one with its scale."""
        from apophany.behaviour.analysis.simulation import generate_task, setup_for

        if files and (trials or design):
            raise ApophanyError("--trials and --design are for a generated task, not for files.")
        if files:
            return self.read(files, setup, schedule=True), setup
        table = generate_task(setup.task, trials, seed=seed, **settings(design))
        return table, setup_for(setup.task, setup)


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the `TableOptions` as options, and pass them to it as `table`."""
    signature, options = inspect.signature(command), inspect.signature(TableOptions).parameters
    own = [p.replace(kind=p.KEYWORD_ONLY) for p in signature.parameters.values()]
    place = [p.name for p in own].index("table")
    own[place : place + 1] = [p.replace(kind=p.KEYWORD_ONLY) for p in options.values()]

    @functools.wraps(command)
    def with_table(**given: Any) -> None:
        command(table=TableOptions(**{name: given.pop(name) for name in options}), **given)

    with_table.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
    with_table.__annotations__ = {p.name: p.annotation for p in own}
    return with_table


def names(given: Iterable[str] | None) -> list[str] | None:
    """Names from a repeatable option, in which commas also separate."""
    return [name.strip() for text in given or () for name in text.split(",")] or None


def assigned(assignments: list[str] | None) -> dict[str, str]:
    """Parse NAME=VALUE."""
    for text in assignments or ():
        if "=" not in text:
            raise ApophanyError(f"'{text}' is not NAME=VALUE.")
    pairs = (text.partition("=") for text in assignments or ())
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}


def settings(assignments: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE, with each value a number if it can be."""
    found: dict[str, Any] = assigned(assignments)
    for name, text in found.items():
        with suppress(ValueError):
            found[name] = float(text)
    return found


def priors(assignments: list[str] | None) -> dict[str, "Prior"]:
    """Parse NAME=VALUE and NAME=MEDIAN:SPREAD."""
    found: dict[str, Prior] = {}
    for name, value in assigned(assignments).items():
        median, _, spread = value.partition(":")
        try:
            found[name] = float(median), float(spread or 0)
        except ValueError:
            raise ApophanyError(
                f"'{name}={value}' is not NAME=VALUE or NAME=MEDIAN:SPREAD."
            ) from None
    return found


@contextmanager
def claimed(out: Path | None, kind: str, inputs: Iterable[Path | None]) -> Iterator[None]:
    """Keep the folder, if any, for this run's files. A clash is refused before the work."""
    from apophany.studies.fit_report import claim

    with claim(out, kind, inputs) if out else nullcontext():
        yield


@contextmanager
def resumable(out: Path | None, kind: str, inputs: Iterable[Path]) -> Iterator[Any]:
    """`claimed`, with a journal: in the folder or, by the command's words, in the user's cache."""
    import sys
    from hashlib import sha256

    from platformdirs import user_cache_path

    from apophany.studies.journal import open_store

    words = sha256(repr([Path.cwd(), *sys.argv[1:]]).encode()).hexdigest()[:16]
    path = out / "journal.sqlite" if out else user_cache_path("apophany") / f"{kind}-{words}.sqlite"
    # The journal is opened last, so that a refused folder stays as it was, and is closed last.
    with ExitStack() as later, claimed(out, kind, inputs):
        try:
            journal = later.enter_context(open_store(path))
        except ApophanyError:
            if out:
                raise
            journal = None  # nothing was asked to be written, so a read-only home is no fault
        yield journal


@contextmanager
def running(
    title: str, workers: int | None, scheduler: str | None, here: bool = False
) -> Iterator[dict[str, Any]]:
    """The `executor` and `progress` of a run of many posteriors. `here` starts no workers."""
    from apophany.studies.workers import open_executor

    with (
        nullcontext() if here else open_executor(workers, scheduler) as executor,
        progress_bar(title) as progress,
    ):
        yield {"executor": executor, "progress": progress}


def show(result: "Displayed", notes: list[str], as_json: bool = False) -> None:
    """Print a result, and its notes on standard error."""
    print(result.summary().to_json(orient="records", indent=2) if as_json else result)
    for text in [*(result.findings() if as_json else ()), *notes[:_NOTES_SHOWN]]:
        note(text)
    if len(notes) > _NOTES_SHOWN:
        note(f"The report lists {len(notes) - _NOTES_SHOWN} more notes.")
