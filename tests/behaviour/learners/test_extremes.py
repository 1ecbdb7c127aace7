"""Our learners give a number wherever a sampler may look, which is far into the priors' tails."""

import numpy as np
import pytest

from apophany.behaviour import Setup, generate_task, simulate
from apophany.behaviour.inference.likelihood import SessionLikelihood
from apophany.behaviour.tasks.reading import read


@pytest.mark.parametrize(
    "name", ["changepoint", "sorting", "reversal", "probability", "beads", "detection"]
)
def test_every_likelihood_is_finite_far_from_the_priors(name):
    setup = Setup(task="prediction" if name == "changepoint" else name)
    task, (session,), _ = read(simulate(generate_task(name, 120), setup=setup).trials, setup)
    for model in setup.models("all", task):
        runs = 256 if model.learner.slow else 4096
        scores = 2 * np.random.default_rng(0).standard_t(3, (len(model.free), 1, runs))
        assert np.isfinite(SessionLikelihood(model, session.inputs)(scores)).all(), model.name
