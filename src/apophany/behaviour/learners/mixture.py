"""The delusion model's online learner, on each kind of observation that a task may have.

A sticky learner of values predicts from its current cause, and every other from all its causes.
"""

from functools import partial

import numpy as np

from apophany.behaviour.learners.jars import as_jar
from apophany.behaviour.learners.learner import Batched
from apophany.behaviour.sessions import Arrays
from apophany.delusion.families import batches
from apophany.delusion.learners.assumed_density import forecast_outcomes
from apophany.delusion.learners.batch import Runs, Sequences, forecast_batch, score_labels

# A cause's mean is expected to vary as much as a value that could be anywhere on the scale.
_MEAN_CERTAINTY = 12.0
WIDTH = 8
# The filter's cost grows with a block's length, and is small for a short one.
binary_update = partial(Batched, slow=True, exact_up_to=40)


def _runs(priors: list[batches.PriorBatch], values: Arrays) -> Runs:
    order = {name: values[name] for name in ("stickiness", "decay") if name in values}
    return Runs(priors, np.arange(len(values["concentration"])), values["concentration"], **order)


def _sequences(observations: np.ndarray, starts: np.ndarray) -> Sequences:
    return Sequences(np.moveaxis(observations, -1, 0), starts.T)


def causes_of_values(relative_sd: float, width: int, inputs: Arrays, values: Arrays) -> Arrays:
    """Gaussian causes or, on a circle, von Mises ones."""
    precision = values["expected_precision"]
    if values["period"][0]:
        prior = batches.circular_priors(precision)
    else:
        prior = batches.gaussian_priors(precision, 0.0, _MEAN_CERTAINTY, relative_sd)
    forecast, starts = "current_mean" if "stickiness" in values else "prediction", inputs["starts"]
    wanted = {"prediction": forecast, "belief": f"{forecast}_after"}
    wanted |= {name: name for name in ("p_new_cause", "surprise", "salience")}
    sequences = _sequences(inputs["observation"], starts)
    found = forecast_batch(_runs([prior], values), sequences, wanted.values(), width=width)
    # Contiguous, or the responses' loops would not run in vector lanes.
    return {name: found[own].reshape(starts.shape[::-1]).T.copy() for name, own in wanted.items()}


def _binary(
    outcomes: np.ndarray, seen: np.ndarray, starts: np.ndarray, features: int, values: Arrays
) -> Arrays:
    """A cause's probability has the prior Beta(m/τ, (1 − m)/τ).

    A large expected precision τ expects causes to be nearly deterministic, so that one surprise
    calls for a new cause.
    """
    found = forecast_outcomes(
        outcomes,
        seen,
        starts,
        features,
        expected_precision=values["expected_precision"].clip(1e-8, 1e8),
        expected_mean=values["first_belief"].clip(1e-4, 1 - 1e-4),
        concentration=values["concentration"],
        stickiness=values["stickiness"],
    )
    return {
        "prediction": found.prediction,
        "belief": found.prediction_after,
        "p_new_cause": found.p_new_cause,
        "surprise": -np.log(found.evidence),
    }


def track(outcomes: np.ndarray, starts: np.ndarray, values: Arrays) -> Arrays:
    """Causes of one binary outcome."""
    signals = _binary(outcomes, np.zeros(starts.shape), starts, 1, values)
    return {name: signal.reshape(starts.shape) for name, signal in signals.items()}


def causes_of_outcomes(inputs: Arrays, values: Arrays) -> Arrays:
    """`track` on the observations."""
    return track(inputs["observation"], inputs["starts"], values)


def causes_of_rewards(inputs: Arrays, values: Arrays) -> Arrays:
    """A cause says how often each option pays, and only the chosen option's reward is seen."""
    options = int(values["options"][0])
    return _binary(inputs["reward"], inputs["choice"], inputs["starts"], options, values)


def causes_of_beads(inputs: Arrays, values: Arrays) -> Arrays:
    """The learner's forecast of the next bead, read as a belief about the jar."""
    signals = causes_of_outcomes(inputs, values)
    return signals | {n: as_jar(signals[n], inputs["jars"]) for n in ("prediction", "belief")}


def own_causes(inputs: Arrays, values: Arrays) -> Arrays:
    """The paper's posterior over the next cause. The person's own partition makes it exact."""
    observations = inputs["observation"]
    prior = batches.gaussian_priors(values["expected_precision"], 0.0, _MEAN_CERTAINTY)
    scores = score_labels(
        _runs([prior] * observations.shape[1], values),
        _sequences(observations, inputs["starts"]),
        np.nan_to_num(inputs["response"], nan=-1).T,
    )
    return {"preference": np.ascontiguousarray(np.moveaxis(scores, 0, -1))}
