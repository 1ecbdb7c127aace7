"""The chance that each cause comes next, before an observation and given it."""

import numpy as np

from apophany.delusion.compiled import (
    from_bits,
    inlined,
    to_bits,
    vector_exp,
    vector_inlined,
)
from apophany.delusion.learners.beam.state import (
    ALL,
    CHANCE,
    CONCENTRATION,
    FORGOTTEN,
    PARTITIONS,
    PAST,
    PROBABILITY,
    STICKINESS,
    TIME,
    TOP,
    WEIGHT,
    Beam,
    lowest_cause,
    shares,
    unsigned,
    words_in_use,
)
from apophany.delusion.learners.cause_table import (
    NEGLIGIBLE,
)


@vector_inlined
def _spread(bits: int, out: np.ndarray) -> None:
    for k in range(64):
        out[k] = 1.0 if bits & (1 << k) else 0.0


@vector_inlined
def _weigh(unit: float, weights: np.ndarray, chances: np.ndarray) -> None:
    for k in range(chances.size):
        chances[k] *= unit * weights[k]


@inlined
def update_chances(beam: Beam) -> None:
    """The chance that each cause comes next, over all partitions."""
    side, chances = unsigned(beam.clock[TIME] & 1), beam.causes[CHANCE]
    probabilities = beam.partitions[side, PROBABILITY][: beam.clock[PARTITIONS]]
    stay, unit = shares(beam.prior[CONCENTRATION], beam.prior[STICKINESS], beam.prior[PAST])
    for word in range(words_in_use(beam)):
        shared = beam.sets[ALL, word]
        _spread(shared, chances[64 * word :])
        for p in range(probabilities.size):
            bits = beam.members[side, word, p] & ~shared
            while bits:
                chances[lowest_cause(word, bits)] += probabilities[p]
                bits &= bits - 1
    _weigh(unit, beam.causes[WEIGHT], chances[: beam.clock[TOP]])
    novelty = beam.prior[CONCENTRATION]
    for p in range(probabilities.size):
        chances[beam.current[side, p]] += stay * probabilities[p]
        novelty += probabilities[p] * beam.partitions[side, FORGOTTEN, p]
    chances[0] = unit * novelty


@vector_inlined
def exponentiate(
    chances: np.ndarray, densities: np.ndarray, posteriors: np.ndarray
) -> tuple[float, float]:
    """Turn log densities into densities over a common scale. Returns its log, and the evidence."""
    lowest = _ordered(to_bits(-1e300))
    highest, total = lowest, 0.0
    for k in range(densities.size):
        # Compared as integers, because a maximum of floats is not put in vector lanes.
        bits = _ordered(to_bits(densities[k]))
        highest = max(highest, bits if chances[k] > NEGLIGIBLE else lowest)
    log_scale = from_bits(_ordered(highest))
    for k in range(densities.size):
        densities[k] = vector_exp(densities[k] - log_scale)
        posteriors[k] = densities[k] * chances[k] if chances[k] > NEGLIGIBLE else 0.0
        total += posteriors[k]
    return log_scale, total


@inlined
def _ordered(bits: int) -> int:
    """Turn a float's bits into an integer that sorts as the float does, or back."""
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)
