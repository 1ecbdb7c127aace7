"""Building a mixture learner of your own for the prediction task."""

from functools import partial

from apophany.behaviour.learners.learner import Batched, Learner
from apophany.behaviour.learners.mixture import WIDTH, causes_of_values
from apophany.behaviour.parameters import Parameter
from apophany.errors import ApophanyError

SLOW_DRAWS = 120
"""The effective draws that a mixture learner asks for by default."""


def cause_learner(
    name: str,
    parameters: list[Parameter],
    *,
    relative_sd: float = 0.0,
    width: int = WIDTH,
    description: str = "",
) -> Learner:
    """The online mixture learner of Erdmann and Mathys, or one of our extensions of it.

    Args:
        name: The model's name.
        parameters: `expected_precision` and `concentration`, and perhaps `stickiness` and `decay`.
            A sticky learner predicts from its current cause, and the others from all causes.
        relative_sd: The sd of the prior on a cause's precision, as a share of the expected one.
        width: The number of partitions that the learner keeps.
        description: The model in a sentence, for reports.
    """
    names = tuple(parameter.name for parameter in parameters)
    if set(names) - {"stickiness", "decay"} != {"expected_precision", "concentration"}:
        raise ApophanyError(
            "A cause learner has expected_precision and concentration, and may have stickiness "
            "and decay."
        )
    signals = {"p_new_cause": 0, "surprise": 0, "salience": -1}
    run = partial(causes_of_values, relative_sd, width)
    update = Batched(run, names, tuple(signals), slow=True)
    # Without a sense of order the learner predicts about the running mean, whatever it expects.
    reason = "a learner that ignores the order of trials predicts much the same at any value"
    blind = {} if len(names) > 2 else {"expected_precision": reason}
    return Learner(
        name, update, parameters, signals, SLOW_DRAWS, unidentified=blind, description=description
    )
