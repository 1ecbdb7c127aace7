"""The online learner's state: a beam of the most probable partitions, grown an observation a time.

Partitions mostly agree, so each is a set of bits over one table of causes, and each distinct cause
is evaluated once for each observation, in vector lanes. A cause in the table never changes:
growing it adds another, and its column is used again once no partition holds it.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from apophany.delusion.compiled import (
    fill,
    inlined,
    kernel,
)
from apophany.delusion.learners.beam import tournament
from apophany.delusion.learners.cause_table import (
    CauseTable,
    Forecasters,
    clear,
)

MAX_WIDTH = 2**16
# Rows of `Beam.causes`. `CHANCE` is that of coming next, and `POSTERIOR` that times `DENSITY`.
# `RIVALS` is working space, with an entry for each partition.
WEIGHT, CHANCE, DENSITY, POSTERIOR, RIVALS, BORN, LAST_SEEN = range(7)
# Rows of `Beam.links`.
HEIR, CHILD = range(2)
# Rows of `Beam.sets`: causes in any partition, in all, in none, and whose column is in use.
ANY, ALL, NONE, TAKEN = range(4)
# Rows of `Beam.partitions`, and of `Beam.choices`.
PROBABILITY, FORGOTTEN, COUNT = range(3)
PARTITION, CAUSE = range(2)
# Entries of `Beam.clock`. No column from `TOP` on is in use.
TIME, PARTITIONS, TOP = range(3)
# Entries of `Beam.prior`, the prior over which cause comes next. The last is the past's weight.
CONCENTRATION, STICKINESS, DECAY, MEMORY, PAST = range(5)

unsigned: Any = np.uint64  # Numba checks every signed index for being negative.


class Beam(NamedTuple):
    """`members`, `partitions` and `current` have a leading 2, for even and odd times.

    `members` is words × partitions, and `current` gives each partition's latest cause.
    """

    clock: np.ndarray
    prior: np.ndarray
    members: np.ndarray
    partitions: np.ndarray
    current: np.ndarray
    sets: np.ndarray
    causes: np.ndarray
    links: np.ndarray
    keys: np.ndarray
    scores: np.ndarray
    choices: np.ndarray


def empty_beam(width: int, capacity: int) -> Beam:
    """Room for `width` partitions over `capacity` causes, a multiple of 64."""
    return Beam(
        clock=np.zeros(3, np.int64),
        prior=np.zeros(5),
        members=np.zeros((2, capacity // 64, width), np.int64),
        partitions=np.zeros((2, 3, width)),
        current=np.zeros((2, width), np.uint64),
        sets=np.zeros((4, capacity // 64), np.int64),
        causes=np.zeros((7, capacity)),
        links=np.zeros((2, capacity), np.int64),
        keys=tournament.empty_tournament(width),
        scores=np.zeros(width),
        choices=np.zeros((2, width), np.int64),
    )


@inlined
def shares(concentration: float, stickiness: float, past: float) -> tuple[float, float]:
    """The chance of staying, and the chance for each unit of a cause's weight."""
    stay = stickiness if past > 0 else 0.0
    return stay, (1 - stay) / (past + concentration)


@inlined
def words_in_use(beam: Beam) -> int:
    return (beam.clock[TOP] + 63) >> 6


@inlined
def lowest_cause(word: int, bits: int) -> int:
    """The cause that the lowest of this word's bits stands for."""
    return unsigned(64 * word + trailing_zeros(bits))  # type: ignore[call-arg]


@kernel
def restart(families: Forecasters, beam: Beam, table: CauseTable) -> None:
    """Forget everything: one partition is left, with no cause but the new one."""
    clear(families, table)
    beam.clock[TIME], beam.clock[PARTITIONS], beam.clock[TOP] = 0, 1, 8
    beam.prior[PAST] = 0.0
    for word in range(beam.sets.shape[1]):
        beam.sets[ANY, word] = beam.sets[ALL, word] = beam.members[0, word, 0] = word == 0
    for row in range(3):
        beam.partitions[0, row, 0] = row == PROBABILITY
    beam.current[0, 0] = 0
    fill(beam.causes[CHANCE][:8], 0.0)
    beam.causes[CHANCE, 0] = 1.0


@inlined
def has_room(beam: Beam) -> bool:
    """Whether the table has a column for every cause that one more observation could add."""
    return beam.clock[TOP] + beam.scores.size <= beam.causes.shape[1]


@inlined
def current_value(beam: Beam, values: np.ndarray) -> float:
    """The expectation of a quantity of the latest cause, given its value for each cause."""
    side, total = unsigned(beam.clock[TIME] & 1), 0.0
    for p in range(beam.clock[PARTITIONS]):
        total += beam.partitions[side, PROBABILITY, p] * values[beam.current[side, p]]
    return total


@inlined
def mean_causes(beam: Beam) -> float:
    """The expected number of causes."""
    side, total = unsigned(beam.clock[TIME] & 1), 0.0
    for p in range(beam.clock[PARTITIONS]):
        total += beam.partitions[side, PROBABILITY, p] * beam.partitions[side, COUNT, p]
    return total


def leading_cause(beam: Beam) -> tuple[int, int]:
    """The latest observation's cause in the most probable partition: its label and its column."""
    side = beam.clock[TIME] & 1
    best = beam.partitions[side, PROBABILITY, : beam.clock[PARTITIONS]].argmax()
    words = (beam.members[side, :, best] & beam.sets[ANY]).astype("<i8")
    held = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))[1:]
    column, born = int(beam.current[side, best]), beam.causes[BORN]
    return int(np.count_nonzero(born[held] < born[column])), column
