"""Sorting without a mixture. Each rule prefers among the person's own causes so far, or a new one.

A block's causes are numbered in order of first use, so the new one is the first that is empty.
"""

import numpy as np

from apophany.behaviour.compiled import lanes, log
from apophany.behaviour.sessions import Arrays


@lanes
def _running_sums(
    values: np.ndarray, labels: np.ndarray, starts: np.ndarray, causes: int
) -> np.ndarray:
    trials, runs = starts.shape
    sums = np.zeros((trials, causes, runs))
    for t in range(1, trials):
        for k in range(causes):
            earlier, now = sums[t - 1, k], sums[t, k]
            for r in range(runs):
                grown = earlier[r] + values[t - 1, r] * (labels[t - 1, r] == k)
                now[r] = 0.0 if starts[t, r] else grown
    return sums


def _before(inputs: Arrays, values: np.ndarray | float = 1.0) -> np.ndarray:
    """The sum over each cause's members so far: trials × causes × runs. By default, its size."""
    labels = inputs["response"]
    causes = int(np.nanmax(labels, initial=0)) + 2
    sums: np.ndarray = _running_sums(
        np.full(labels.shape, values), labels, inputs["starts"], causes
    )
    return sums


@lanes
def _offered(sizes: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """`old`, overwritten with `new` for the first empty cause, and with −∞ for the others."""
    trials, causes, runs = sizes.shape
    for t in range(trials):
        for k in range(causes):
            size, lower, own = sizes[t, k], sizes[t, k - 1], old[t, k]
            for r in range(runs):
                kept, fresh = own[r], new[r]
                empty = fresh if (k == 0) | (lower[r] > 0) else -np.inf
                own[r] = kept if size[r] > 0 else empty
    return old


def by_size(inputs: Arrays, values: Arrays) -> Arrays:
    """Blind to the observation: a cause by its size, and a new one by the concentration."""
    sizes = _before(inputs)
    return {"preference": _offered(sizes, np.log(sizes.clip(1)), np.log(values["concentration"]))}


def by_distance(inputs: Arrays, values: Arrays) -> Arrays:
    """The cause whose mean is nearest, or a new one if none is within the threshold."""
    sizes, sharpness = _before(inputs), values["sharpness"]
    shares, squares = 1 / sizes.clip(1), np.zeros(sizes.shape)
    for feature in np.nan_to_num(inputs["observation"]).swapaxes(0, 1):
        squares += (feature[:, None] - _before(inputs, feature) * shares) ** 2
    nearness = np.sqrt(squares) * (-sharpness / values["threshold"])
    return {"preference": _offered(sizes, nearness, -sharpness)}


@lanes
def _log_similarity(
    observations: np.ndarray, labels: np.ndarray, starts: np.ndarray, causes: int, width: np.ndarray
) -> np.ndarray:
    trials, features, runs = observations.shape
    summed = np.zeros((trials, causes, runs))
    for r in range(runs):
        first = 0
        for t in range(trials):
            first = t if starts[t, r] else first
            for earlier in range(first, t):
                if labels[earlier, r] >= 0:
                    squares = 0.0
                    for f in range(features):
                        squares += (observations[t, f, r] - observations[earlier, f, r]) ** 2
                    summed[t, int(labels[earlier, r]), r] += np.exp(-np.sqrt(squares) / width[r])
    flat = summed.reshape(-1)
    for i in range(flat.size):
        flat[i] = log(flat[i])
    return summed


def by_exemplars(inputs: Arrays, values: Arrays) -> Arrays:
    """A cause by the summed similarity of its members, which falls exponentially with distance."""
    sizes = _before(inputs)
    similarity = _log_similarity(
        np.nan_to_num(inputs["observation"]),
        inputs["response"],
        inputs["starts"],
        sizes.shape[1],
        values["similarity_width"],
    )
    return {"preference": _offered(sizes, similarity, np.log(values["novelty"]))}
