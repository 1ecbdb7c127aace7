"""One session's posterior under one model, and all that a fit keeps of it."""

import numpy as np

from apophany.behaviour.inference import importance
from apophany.behaviour.inference.likelihood import LANES, PARTS, SessionLikelihood
from apophany.behaviour.model import Model
from apophany.behaviour.sessions import Arrays
from apophany.errors import ApophanyError

DRAWS, REPLICATES = 1000, 10
FEWEST_DRAWS = 50
"""Below this many effective draws, an interval's ends are too noisy to quote."""
SCORES = ("responses", "log_evidence", "held_out", "effective_draws", "pareto_k")
_REUSES = 16


def fit_session(
    model: Model, inputs: Arrays, effective_draws: int | None, seed: int, trialwise: bool
) -> Arrays:
    """The draws in the data's units and the scores; with `trialwise`, signals and replicates."""
    rng, likelihood = np.random.default_rng(seed), SessionLikelihood(model, inputs)
    wanted, size = effective_draws or model.learner.effective_draws, len(model.free)
    reuses = _REUSES if model.learner.slow and model.learning < size else 1
    found = importance.sample(likelihood, size, wanted, rng, model.learning, reuses)
    if found.effective_draws < min(FEWEST_DRAWS, wanted):
        raise ApophanyError(
            f"its posterior under '{model.name}' could not be sampled in {found.runs:,} runs. Fix "
            "a parameter, or narrow its prior"
        )
    chosen = rng.permutation(importance.resample(found.log_weights, DRAWS, rng))
    count, absent = inputs["scored"].sum(), PARTS - likelihood.parts
    scores = count, found.log_evidence, found.held_out.sum() / count, found.effective_draws
    result = {
        "draws": model.in_units(found.points[:, chosen]).astype(np.float32),
        "scores": np.array([*scores, found.pareto_k]),
        "held_out": np.pad(found.held_out, (0, absent), constant_values=np.nan),
    }
    if not trialwise:
        return result
    batch, values = likelihood.batch(LANES), model.values(found.points[:, chosen[:LANES]])
    signals = model.signals(batch, values)
    columns = model.task.regressors(batch, signals) | {
        name: signals[name].mean(-1) * model.task.width**units
        for name, units in model.learner.signals.items()
    }
    terms = np.where(batch["scored"], model.log_probability(batch, signals, values), np.nan)
    columns["log_probability"] = importance.log_sum_exp(terms, 1) - np.log(LANES)
    answers = model.answers(batch, signals, values, rng)
    return (
        result
        | {"log_likelihood": found.parts[:, chosen].astype(np.float32)}
        | {f"trialwise:{name}": column for name, column in columns.items()}
        | {
            f"replicates:{name}": model.task.in_units(drawn[inputs["scored"], :REPLICATES].T)
            for name, drawn in answers.items()
        }
    )


def missing_fit(like: Arrays, inputs: Arrays) -> Arrays:
    """NaN in the shapes of a session's results, given those of another under the same model."""
    trials, scored = len(inputs["scored"]), inputs["scored"].sum()
    shapes = {
        "log_likelihood": (min(PARTS, scored), DRAWS),
        "trialwise": (trials,),
        "replicates": (REPLICATES, scored),
    }
    found = {
        name: np.full(shapes.get(name.partition(":")[0], values.shape), np.nan, values.dtype)
        for name, values in like.items()
    }
    found["scores"][SCORES.index("responses")] = scored
    return found
