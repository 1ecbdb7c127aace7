"""The loop for a learner whose own partition is known, so that it needs no beam."""

import math

import numpy as np

from apophany.delusion.compiled import lean_entry_point
from apophany.delusion.learners.beam.state import CONCENTRATION, DECAY, STICKINESS, shares
from apophany.delusion.learners.cause_table import (
    NEGLIGIBLE,
    CauseTable,
    Forecasters,
    clear,
    grow,
    log_densities,
)
from apophany.delusion.learners.filtering import Schedule, load_run


@lean_entry_point
def write_scores(
    families: Forecasters,
    schedule: Schedule,
    labels: np.ndarray,
    table: CauseTable,
    work: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write `score_labels`' result. Returns a sequence whose labels are out of order, or −1.

    The label k has the column k + 1 of the table.
    """
    weights, chances, densities = work[0], work[1], work[2]
    for run in range(schedule.sequence.size):
        sequence, prior = schedule.sequence[run], schedule.cause_priors[run]
        load_run(schedule, run, families)
        clear(families, table)
        weights[0], retained = prior[CONCENTRATION], 1 - prior[DECAY]
        count, latest, past = 0, 0, 0.0
        for trial in range(schedule.lengths[sequence]):
            if schedule.starts[sequence, trial]:
                count, latest, past = 0, 0, 0.0
            observation, label = schedule.statistics[sequence, trial], labels[sequence, trial]
            stay, unit = shares(prior[CONCENTRATION], prior[STICKINESS], past)
            for k in range(count + 1):
                # The person may return to any cause, however far its weight has decayed.
                chances[k] = max(unit * weights[k] + stay * (k == latest), 2 * NEGLIGIBLE)
            log_densities(families, observation, table, chances, densities[: count + 1])
            for k in range(count + 1):
                out[run, trial, k - 1 if k else count] = math.log(chances[k]) + densities[k]
            if label > count:
                return sequence
            if label < 0:
                continue
            latest, is_new = label + 1, label == count
            grow(
                families, observation, table, np.uint64(0 if is_new else latest), np.uint64(latest)
            )
            for k in range(1, count + 1):
                weights[k] *= retained
            weights[latest] = 1 + (0.0 if is_new else weights[latest])
            count, past = count + is_new, 1 + retained * past
    return -1
