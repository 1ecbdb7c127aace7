"""Values on a scale: finding it, putting them on a width of 1, and telling if it is a circle."""

from collections.abc import Sequence

import numpy as np

from apophany.behaviour.learners.delta import last_outcome
from apophany.behaviour.learners.learner import Batched, Learner
from apophany.behaviour.responses.estimate import GUESSING, cells
from apophany.behaviour.sessions import Arrays, Rows
from apophany.behaviour.tasks.summaries import above
from apophany.errors import ApophanyError

Scale = tuple[float, float]
_ENOUGH_VALUES = 8


def scaled(values: np.ndarray, scale: Scale | None) -> np.ndarray:
    """From -0.5 at the scale's low end to 0.5 at its high one."""
    assert scale
    # Rounding away the last bits makes a fit the same in any units, not merely close.
    return np.round(((values - scale[0]) / (scale[1] - scale[0]) - 0.5) * 2**30) / 2**30 + 0.0


def unscaled(values: np.ndarray, scale: Scale | None) -> np.ndarray:
    assert scale
    return (0.5 - values) * scale[0] + (0.5 + values) * scale[1]


def extremes(observations: np.ndarray, responses: np.ndarray) -> Scale:
    """The run's lowest and highest value. Responses count, unless they are far from all that."""
    low, high = observations.min(), observations.max()
    near = responses[np.abs(responses - (low + high) / 2) <= high - low]
    return float(near.min(initial=low)), float(near.max(initial=high))


def check_outlier(seen: np.ndarray) -> None:
    """Refuse a session in which one value would set the scale for everybody."""
    distinct = np.unique(seen)
    if len(distinct) >= 10 and np.diff(distinct).max() > 0.85 * np.ptp(distinct):
        low, high = distinct[[0, -1]]
        middle = (low + high) / 2
        few, far = min(((seen < middle).sum(), low), ((seen > middle).sum(), high))
        if (seen == far).sum() == few:
            raise ApophanyError(
                f"the observation {far:g} lies far from all others. If it is a code for a missing "
                "value, declare it (--missing)"
            )


def check_within(seen: np.ndarray, scale: Scale) -> None:
    """Noise around a mean near an end can overshoot the scale, but not by much."""
    low, high = np.nanmin(seen), np.nanmax(seen)
    if max(scale[0] - low, high - scale[1]) > (scale[1] - scale[0]) / 2:
        raise ApophanyError(f"its observations, {low:zg} to {high:zg}, go far beyond the scale")


def wraps(sessions: Sequence[Rows], scale: Scale) -> bool:
    """Whether observations step across the scale's ends as readily as they step anywhere."""
    # People who saw the same sequence are no further evidence.
    distinct = {rows["observation"].tobytes(): rows for rows in sessions}.values()
    steps = np.concatenate(
        [np.abs(r["observation"] - above(r["observation"], r["starts"])) for r in distinct]
    )
    steps = steps[~np.isnan(steps)] / (scale[1] - scale[0])
    if not (small := steps[steps < 0.35]).size:
        return False
    reach = min(2.5 * float(np.median(small)), 0.25)
    across, halfway = (steps > 1 - reach).sum(), (np.abs(steps - 0.5) < 0.15).sum()
    # Jumps between uniform values fall halfway 0.3 of the time, and right across reach² of it.
    expected = (halfway + 1) * reach**2 / 0.3
    return bool(across >= 4 and across > 3 * expected + 4 * expected**0.5)


def on_slider(rows: Rows, responses: np.ndarray, scale: Scale | None, circular: bool) -> Arrays:
    """The inputs that the response `estimate` reads, from a session's scaled responses."""
    assert scale
    scored = ~np.isnan(responses) & ~rows["exclude"]
    distinct = np.unique(responses[scored])
    resolution = float(np.diff(distinct).min(initial=1))
    if len(distinct) < _ENOUGH_VALUES:
        # So few values do not show the scale's steps.
        raw, width = unscaled(distinct, scale), scale[1] - scale[0]
        whole = width >= 4 and np.allclose(raw, raw.round())
        resolution = 1 / width if whole else min(resolution, 0.01)
    inputs = {"response": responses, "scored": scored, "starts": rows["starts"]}
    return inputs | cells(inputs, resolution, circular)


def guessing(task: str, **constants: float) -> Learner:
    """`chance`, which answers anywhere. `constants` silence the task's other responses."""
    return Learner(
        "chance",
        Batched(last_outcome),
        [],
        task=task,
        constants=GUESSING | {"weight": 0.0} | constants,
        description="Any response is as likely as any other.",
    )
