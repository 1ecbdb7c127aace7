"""Choose the most probable ways to explain one more observation."""

import numpy as np

from apophany.delusion.compiled import (
    fill,
    inlined,
    to_bits,
    vector_inlined,
)
from apophany.delusion.learners.beam import tournament
from apophany.delusion.learners.beam.state import (
    CAUSE,
    CHILD,
    CONCENTRATION,
    DENSITY,
    FORGOTTEN,
    HEIR,
    MAX_WIDTH,
    PARTITION,
    PARTITIONS,
    PAST,
    POSTERIOR,
    PROBABILITY,
    RIVALS,
    STICKINESS,
    TIME,
    TOP,
    WEIGHT,
    Beam,
    shares,
    unsigned,
)


@vector_inlined
def _floor(posteriors: np.ndarray, total: float, places: int) -> float:
    """A value that at least `places` of these exceed, and usually few more; or else 0."""
    floor = total / (2 * places)
    for _ in range(5 if posteriors.size > 3 * places else 0):
        above = 0
        for k in range(posteriors.size):
            above += posteriors[k] > floor
        if above >= places:
            return floor
        floor /= 3
    return 0.0


@inlined
def _offer(beam: Beam, score: float, partition: int, cause: int) -> None:
    if to_bits(score) > tournament.bar(beam.keys):
        place = tournament.admit(beam.keys, score)
        beam.scores[place] = score
        beam.choices[PARTITION, place], beam.choices[CAUSE, place] = partition, cause


@vector_inlined
def _score_partitions(beam: Beam, cause: int, out: np.ndarray) -> int:
    """The score of extending each partition by this cause. Returns the best partition."""
    side = unsigned(beam.clock[TIME] & 1)
    stay, unit = shares(beam.prior[CONCENTRATION], beam.prior[STICKINESS], beam.prior[PAST])
    words, bit = beam.members[side, unsigned(np.int64(cause) >> 6)], 1 << (np.int64(cause) & 63)
    probabilities, forgotten = beam.partitions[side, PROBABILITY], beam.partitions[side, FORGOTTEN]
    density, current = beam.causes[DENSITY, cause], beam.current[side]
    chance = unit * (beam.causes[WEIGHT, cause] if cause else beam.prior[CONCENTRATION])
    bonus, best = 0.0 if cause else unit, 0
    for p in range(out.size):
        own = chance + bonus * forgotten[p] + (stay if current[p] == cause else 0.0)
        out[p] = probabilities[p] * own * density if words[p] & bit else 0.0
        # Bits order as the scores do, and the lowest are given over to the partition's number.
        best = max(best, (to_bits(out[p]) & -MAX_WIDTH) | p if words[p] & bit else 0)
    return best & (MAX_WIDTH - 1)


@inlined
def select(beam: Beam, total: float) -> None:
    """Find the best ways to extend a partition by one of its causes, or by a new one.

    Of the choices that extend the same cause, the best one, its heir, inherits the weight of those
    that are pruned. Otherwise variants of the distant past would crowd out doubt about the present.
    """
    posteriors, scores, choices = beam.causes[POSTERIOR], beam.scores, beam.choices
    tournament.reset(beam.keys, scores.size)
    fill(scores, 0.0)
    # Heirs compete first, with all their cause's weight; −1 stands for whichever partition it is.
    floor = _floor(posteriors[: beam.clock[TOP]], total, scores.size)
    for k in range(beam.clock[TOP]):
        if posteriors[k] > floor:
            _offer(beam, posteriors[k], -1, k)
    rivals = beam.causes[RIVALS][: beam.clock[PARTITIONS]]
    for place in range(scores.size):
        if scores[place] and choices[PARTITION, place] < 0:
            cause = unsigned(choices[CAUSE, place])
            heir = _score_partitions(beam, cause, rivals)
            beam.links[HEIR, cause], beam.links[CHILD, cause] = heir, 0
            if to_bits(posteriors[cause] - rivals[unsigned(heir)]) > tournament.bar(beam.keys):
                rivals[unsigned(heir)] = 0.0
                for p in range(rivals.size):
                    _offer(beam, rivals[p], p, cause)
    for place in range(scores.size):
        is_heir = choices[PARTITION, place] < 0
        posteriors[unsigned(choices[CAUSE, place])] -= scores[place] * (not is_heir)
    for place in range(scores.size):
        if scores[place] and choices[PARTITION, place] < 0:
            cause = unsigned(choices[CAUSE, place])
            scores[place] = max(posteriors[cause], 0.0)
            choices[PARTITION, place] = beam.links[HEIR, cause]
