"""A model's log likelihood: of one session at many points, or of many sessions at one each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from apophany.behaviour.compiled import lanes
from apophany.behaviour.inference.lattice import Lattice
from apophany.behaviour.model import Model
from apophany.behaviour.sessions import Arrays, batch, repeated
from apophany.errors import ApophanyError

PARTS = 10
LANES = 64
"""Runs are evaluated in multiples of this, which fill the vector loops."""
# Arrays of this many values stay in the processor's cache.
_CHUNK_VALUES = 16_384
_LATTICE_BYTES = 8e8


@lanes
def _sum_parts(terms: np.ndarray, scored: np.ndarray, parts: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, terms.shape[1]))
    for t in range(len(terms)):
        own = sums[parts[t]]
        for r in range(terms.shape[1]):
            own[r] += terms[t, r] if scored[t, r] else 0.0
    return sums


def _chunk_width(trials: int) -> int:
    # An odd multiple, as rows a power of two apart would compete for the same cache lines.
    return LANES * (min(_CHUNK_VALUES // LANES // trials, 7) | 1)


def _slice(values: Arrays, start: int, stop: int) -> Arrays:
    return {name: column[start:stop] for name, column in values.items()}


def _checked(model: Model, sums: np.ndarray) -> np.ndarray:
    if np.isnan(sums).any():
        raise ApophanyError(f"the model '{model.name}' gave a response no probability (NaN)")
    return sums.clip(min=-1e12)


class SessionLikelihood:
    """One session's log likelihood, in up to ten consecutive parts of its scored responses."""

    def __init__(self, model: Model, inputs: Arrays) -> None:
        self.model, self._inputs, self._batches = model, inputs, dict[int, Arrays]()
        scored = inputs["scored"]
        self.parts = min(PARTS, int(scored.sum()))
        edges = np.arange(self.parts) * scored.sum() // self.parts
        self._part = (np.searchsorted(edges, scored.cumsum() - 1, "right") - 1).clip(0)
        self._width = _chunk_width(len(scored))

    def batch(self, runs: int) -> Arrays:
        if runs not in self._batches:
            self._batches[runs] = repeated(self._inputs, runs)
        return self._batches[runs]

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Parts × reuses × runs, from parameters × reuses × runs.

        The reuses of a run share the learner's parameters, so the learner runs once for them all.
        """
        size, reuses, runs = scores.shape
        model, found = self.model, np.empty((self.parts, reuses, runs))
        values = model.values(scores.reshape(size, reuses * runs))
        for start in range(0, runs, self._width):
            stop = min(start + self._width, runs)
            inputs = self.batch(stop - start)
            signals = model.signals(inputs, _slice(values, start, stop))
            for reuse in range(reuses):
                own = _slice(values, reuse * runs + start, reuse * runs + stop)
                terms = model.log_probability(inputs, signals, own)
                found[:, reuse, start:stop] = _sum_parts(
                    terms, inputs["scored"], self._part, self.parts
                )
            for name in signals.read:
                # The compiled responses would take NaN for some number.
                undefined = np.isnan(signals[name]).reshape(len(self._part), -1).any(1)
                if (undefined & self._inputs["scored"]).any():
                    raise ApophanyError(f"the learner '{model.name}' returned NaN for '{name}'")
        return _checked(model, found)


@dataclass
class _Chunk:
    runs: slice
    inputs: Arrays
    lattice: Lattice | None
    learnt_at: bytes | None = None
    corners: Sequence[tuple[np.ndarray | float, Arrays]] = ()


class GroupLikelihood:
    """Every session's log likelihood, in each of some chains.

    A slow learner's last signals are kept, so a move of the responses' parameters costs no run.
    With `grids`, its likelihood is interpolated on those lattices.
    """

    def __init__(
        self,
        model: Model,
        sessions: Sequence[Arrays],
        chains: int,
        spread: Callable[..., Iterable[Any]] = map,
        grids: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.model, self._spread = model, spread
        lengths = np.array([len(inputs["starts"]) for inputs in sessions])
        # Sessions of like length go together, so that little of a batch is padding.
        self._order = np.argsort(-lengths, kind="stable")
        self._chunks, start, owners = list[_Chunk](), 0, self._order.repeat(chains)
        while start < len(owners):
            width = _chunk_width(lengths[owners[start]])
            runs = slice(start, len(owners) if len(owners) - start < 1.5 * width else start + width)
            inputs = batch([sessions[owner] for owner in owners[runs]])
            room = _LATTICE_BYTES * lengths[owners[runs]].sum() / lengths[owners].sum()
            lattice = grids and Lattice(model, inputs, owners[runs], grids, room)
            self._chunks.append(_Chunk(runs, inputs, lattice))
            start = runs.stop

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Chains × sessions, from chains × parameters × sessions."""
        model, (chains, size, sessions) = self.model, scores.shape
        ordered = scores.transpose(1, 2, 0).take(self._order, 1).reshape(size, -1)
        values = model.values(ordered)

        def evaluate(chunk: _Chunk) -> np.ndarray:
            inputs, own = chunk.inputs, _slice(values, chunk.runs.start, chunk.runs.stop)
            if not model.learner.slow:
                return self._total(inputs, model.signals(inputs, own), own)
            if (learning := ordered[: model.learning, chunk.runs].tobytes()) != chunk.learnt_at:
                chunk.learnt_at = learning
                if chunk.lattice:
                    chunk.corners = chunk.lattice.around(ordered[:, chunk.runs])
                else:
                    chunk.corners = [(1.0, model.signals(inputs, own))]
            return np.sum(
                [w * self._total(inputs, signals, own) for w, signals in chunk.corners], 0
            )

        found = np.empty((sessions, chains))
        found[self._order] = np.concatenate(list(self._spread(evaluate, self._chunks))).reshape(
            -1, chains
        )
        return _checked(model, found.T)

    def _total(self, inputs: Arrays, signals: Arrays, values: Arrays) -> np.ndarray:
        terms = self.model.log_probability(inputs, signals, values)
        sums: np.ndarray = _sum_parts(terms, inputs["scored"], np.zeros(len(terms), int), 1)
        return sums[0]
