"""One person's trials in one session, and batches of sessions as the models read them."""

from __future__ import annotations

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apophany.errors import ApophanyError

MAX_TRIALS, MAX_ROWS = 10_000, 2_000_000

Rows = dict[str, np.ndarray]
"""A session's columns, in the data's units."""
Arrays = dict[str, np.ndarray]
"""Inputs or signals by name. The first axis is trials and, in a batch, the last is runs."""


class Problem(NamedTuple):
    """Why a session was left out."""

    subject: str
    session: str
    problem: str

    def __str__(self) -> str:
        return f"Subject {self.subject}, session {self.session}: {self.problem.rstrip('.')}."


@dataclass(frozen=True, eq=False)
class Session:
    """One person's trials in one session: the table's `rows`, and the models' `inputs`.

    Among the inputs, `starts` marks the trials where beliefs reset, and `scored` those that count.
    """

    subject: str
    label: str
    rows: Rows
    inputs: Arrays

    def __len__(self) -> int:
        return len(self.inputs["starts"])

    def problem(self, cause: object) -> Problem:
        return Problem(self.subject, self.label, str(cause))


def batch(sessions: Sequence[Arrays]) -> Arrays:
    """Sessions' inputs side by side. Shorter ones end in trials where nothing happens."""
    length = max(len(inputs["starts"]) for inputs in sessions)
    stacked = {}
    for name, first in sessions[0].items():
        shape = length, *first.shape[1:], len(sessions)
        stacked[name] = np.zeros(shape, bool) if first.dtype == bool else np.full(shape, np.nan)
        for run, inputs in enumerate(sessions):
            stacked[name][: len(inputs[name]), ..., run] = inputs[name]
    return stacked


def repeated(inputs: Arrays, runs: int) -> Arrays:
    """A batch of one session, many times over."""
    return {name: values[..., None].repeat(runs, -1) for name, values in inputs.items()}


def one_run(arrays: Arrays, run: int, length: int) -> Arrays:
    """One run of a batch, without its padding."""
    return {name: values[:length, ..., run] for name, values in arrays.items()}


def latest(present: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each trial, the latest one of its block that is `present`, or -1."""
    trials = np.arange(len(present)).reshape(-1, *[1] * (present.ndim - 1))
    found = np.maximum.accumulate(np.where(present, trials, -1))
    return np.where(found >= np.maximum.accumulate(trials * starts), found, -1)


def previous(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each trial, the last value before it in its block that is not missing, or NaN."""
    found = np.where(starts, -1, np.roll(latest(~np.isnan(values), starts), 1, 0))
    return np.where(found < 0, np.nan, np.take_along_axis(values, found, 0))


def block_sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Running sums that begin again with each block, and include each trial's own value."""
    sums = values.cumsum(0)
    return sums - np.take_along_axis(sums - values, latest(starts, starts), 0)


def require_some(sessions: Sized, problems: list[Problem]) -> None:
    """Raise the first problems if they have left no session."""
    if not len(sessions):
        more = f"\n... and {len(problems) - 3:,} more." * (len(problems) > 3)
        raise ApophanyError("\n".join(["No session can be used.", *map(str, problems[:3])]) + more)
