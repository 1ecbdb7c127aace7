"""Fitting models to every session of a trial table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from apophany.behaviour.inference.layout import gather
from apophany.behaviour.inference.likelihood import SessionLikelihood
from apophany.behaviour.inference.posterior import FEWEST_DRAWS, fit_session
from apophany.behaviour.inference.results import Fit
from apophany.behaviour.model import Model, Models, Setup
from apophany.behaviour.sessions import Arrays, Problem, Session, require_some
from apophany.behaviour.tasks.reading import read
from apophany.errors import ApophanyError
from apophany.waiting import as_finished

Progress = Callable[[int, int], None]
Results = dict[Model, dict[Session, Arrays]]

MAX_EFFECTIVE_DRAWS = 5_000
MAX_POSTERIORS = 50_000


class Journal(Protocol):
    """Somewhere to keep finished posteriors. A dict will do."""

    def get(self, key: str, /) -> bytes | None: ...

    def __setitem__(self, key: str, content: bytes, /) -> None: ...


def fit(
    trials: pd.DataFrame,
    models: Models = None,
    setup: Setup | None = None,
    *,
    effective_draws: int | None = None,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
    journal: Journal | None = None,
) -> Fit:
    """A posterior for each participant and session, under each model.

    Chance and the task's simple baseline are scored too, for `compare`. Given the scale, a
    session's result depends on its own rows and the seed alone. Sessions that cannot be fitted are
    listed in the result's `problems`. One that fails under some models keeps the others' results.

    Args:
        trials: A row a trial, in order, with the task's columns (NaN where missing). Optional
            columns are `subject`, `session`, `block` (beliefs reset where it changes) and
            `exclude` (the response is not scored). Other columns are kept for formulas, if they
            are constant within each session.
        models: Names or learners, or "all". By default, the task's usual ones.
        setup: The task and its settings. By default, predictions.
        effective_draws: The least for each posterior. By default, the learner's own number.
        seed: The seed of the random numbers.
        executor: Where to run the sessions. By default, here and in turn.
        progress: Called with the posteriors done and their total.
        journal: Keeps each finished posterior, under a key for all that it depends on, so that the
            same call resumes. `apophany.studies.journal.open_store` gives one in a file.
    """
    setup = setup or Setup()
    task, sessions, problems = read(trials, setup)
    chosen = setup.models(models, task)
    if {model.name for model in chosen} & {learner.name for learner in task.baselines}:
        raise ApophanyError("'chance' and 'baseline' are fitted anyway. Name yours otherwise.")
    baselines = [Model.of(task, learner, setup.priors) for learner in task.baselines]
    options = effective_draws, seed, executor, progress, journal
    results, failed = fit_sessions(chosen, baselines, sessions, *options)
    kept = [session for session in sessions if any(session in results[m] for m in chosen)]
    tree = gather(chosen, results, kept, problems + failed, trials, seed)
    return Fit(tree, tuple(model.learner for model in chosen))


def is_quick(models: Sequence[Model], sessions: Sequence[Session]) -> bool:
    """Whether starting worker processes would take longer than it saves."""
    cost = sum(8 if model.learner.slow else 1 for model in models) + 1
    return cost * sum(100 + len(session) for session in sessions) <= 40_000


def check_size(posteriors: int) -> None:
    """Refuse a job of too many posteriors before it starts."""
    if posteriors > MAX_POSTERIORS:
        raise ApophanyError(
            f"This needs {posteriors:,} posteriors, and the limit is {MAX_POSTERIORS:,} a run. "
            "Take fewer models or participants at a time."
        )


def fit_sessions(
    detailed: Sequence[Model],
    brief: Sequence[Model],
    sessions: Sequence[Session],
    effective_draws: int | None,
    seed: int,
    executor: Executor | None,
    progress: Progress | None,
    journal: Journal | None,
) -> tuple[Results, list[Problem]]:
    """Every model on every session that it can fit, and the causes of the failures.

    `detailed` models also get their trial-wise results.
    """
    if effective_draws is not None and not FEWEST_DRAWS <= effective_draws <= MAX_EFFECTIVE_DRAWS:
        raise ApophanyError(
            f"Effective draws must be between {FEWEST_DRAWS} and {MAX_EFFECTIVE_DRAWS:,}."
        )
    check_size(len(sessions) * len(detailed or brief))
    results: Results = {model: {} for model in (*detailed, *brief)}
    keys, jobs, failed = {}, [], {}
    for model, own in results.items():
        work = partial(_fit_each, model, effective_draws, seed, model in detailed)
        if journal is not None:
            stem = _fingerprint(model, sessions[0], (effective_draws, seed, model in detailed))
            keys[model] = {session: stem + _digest(session.inputs) for session in sessions}
            own |= {
                s: _loaded(kept) for s, key in keys[model].items() if (kept := journal.get(key))
            }
        waiting = [session for session in sessions if session not in own]
        size = min(1 + len(waiting) // 16, 2 if model.learner.slow else 12)
        jobs += [(model, work, waiting[i : i + size]) for i in range(0, len(waiting), size)]

    done, total = sum(map(len, results.values())), len(results) * len(sessions)
    if progress:
        progress(done, total)
    calls = [partial(work, [session.inputs for session in batch]) for _, work, batch in jobs]
    for index, outcomes in _finished(calls, executor):
        model, _, batch = jobs[index]
        for session, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, str):
                failed[session, model] = outcome
                continue
            results[model][session] = outcome
            if journal is not None:
                journal[keys[model][session]] = _saved(outcome)
        done += len(batch)
        if progress:
            progress(done, total)
    problems = [s.problem(failed[s, m]) for s in sessions for m in results if (s, m) in failed]
    require_some(fitted_by_all(results, sessions), problems)
    return results, problems


def fitted_by_all(results: Results, sessions: Sequence[Session]) -> list[Session]:
    """The sessions on which the models can be compared."""
    return [session for session in sessions if all(session in own for own in results.values())]


def _finished(calls: list[partial[list]], executor: Executor | None) -> Iterator[tuple[int, list]]:
    if executor is None:
        return ((index, call()) for index, call in enumerate(calls))
    futures = {executor.submit(call): index for index, call in enumerate(calls)}
    return ((futures[future], future.result()) for future in as_finished(futures))


def _fit_each(
    model: Model, effective_draws: int | None, seed: int, trialwise: bool, sessions: list[Arrays]
) -> list[Arrays | str]:
    """Each session's fit, or the reason why it has none."""
    outcomes: list[Arrays | str] = []
    for inputs in sessions:
        try:
            outcomes.append(fit_session(model, inputs, effective_draws, seed, trialwise))
        except ApophanyError as error:
            outcomes.append(str(error))
    return outcomes


@cache
def _own_code() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()


def _fingerprint(model: Model, session: Session, options: tuple[object, ...]) -> str:
    """A digest of the model's settings, and of its likelihood, as its code can change."""
    probe = b""
    with suppress(ApophanyError):
        points = np.random.default_rng(0).standard_normal((len(model.free), 1, 4))
        probe = SessionLikelihood(model, session.inputs)(points).astype(np.float32).tobytes()
    learner = model.learner
    settings = model.task, model.name, model.parameters, learner.signals, learner.effective_draws
    return sha256(repr((settings, options, _own_code())).encode() + probe).hexdigest()[:32]


def _digest(inputs: Arrays) -> str:
    return sha256(b"".join(values.tobytes() for values in inputs.values())).hexdigest()[:32]


def _saved(result: Arrays) -> bytes:
    np.savez(buffer := BytesIO(), **result)  # type: ignore[arg-type]
    return buffer.getvalue()


def _loaded(content: bytes) -> Arrays:
    return dict(np.load(BytesIO(content), allow_pickle=False))
