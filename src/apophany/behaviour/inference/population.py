"""Running the hierarchical model's chains until they have converged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from apophany.behaviour.inference.hierarchy import Chains, Hierarchy
from apophany.behaviour.inference.stand_ins import StandIns

CHAINS = 4
FINE, CONVERGED = (1.01, 400), (1.05, 100)
"""The highest R-hat and the least ESS: those aimed at in focus, and those that any result has."""
_WINDOWS, _FIRST_LENGTH = (15, 30, 60, 60, 120, 120, 240), 250
# In evaluations of the likelihood. Past the first, only the parameters in focus are waited for.
_PATIENCE, _MOST_EVALUATIONS = 20_000, 300_000
# A parameter with fewer effective draws a sweep than this gets moves of its own.
_SLUGGISH = 0.015
# Gibbs steps are long if their mean square is at least this share of the posterior's variance.
_LONG_STEP, _SPARSELY = 0.1, 5
_MOST_POINTS, _JUMPS = 500, 12
# Among more sessions, some always resist being carried, and jumps gain more for their cost.
_FEW_SESSIONS = 150


@dataclass(frozen=True)
class Population:
    """Draws, as chains × draws × parameters × terms, levels or sessions, in prior sds.

    `points`, the sessions' own parameters, are thinned. `r_hat` is each parameter's worst.
    """

    effects: np.ndarray
    sds: np.ndarray
    points: np.ndarray
    converged: np.ndarray
    r_hat: np.ndarray


def diagnose(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rank-normalised R-hat and the bulk ESS of chains × draws × anything."""
    from arviz_stats.base import array_stats

    axes = {"chain_axis": 0, "draw_axis": 1}
    return array_stats.rhat(draws, **axes), array_stats.ess(draws, **axes)


def sample_population(
    hierarchy: Hierarchy,
    log_likelihood: Callable[[np.ndarray], np.ndarray],
    points: np.ndarray,
    log_likelihoods: np.ndarray,
    rng: np.random.Generator,
    *,
    focus: Sequence[int],
    slow: int = 0,
    least_draws: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Population:
    """Sample until every mean, effect and sd has converged, or cannot be waited for.

    `points` (draws × P × sessions) are from the sessions' own posteriors, with their
    `log_likelihoods`; they start the chains and the stand-ins. The first `slow` parameters are
    those of a slow learner, which must not be sent far afield.
    """
    sampler = _Sampler(hierarchy, log_likelihood, points, log_likelihoods, rng, slow)
    in_focus = np.isin(np.arange(hierarchy.size), focus)
    for sweeps in _WINDOWS:
        populations = sampler.warm_up(sweeps)
        # Chains that still disagree are finding their way, and need longer.
        if sweeps >= _WINDOWS[2]:
            r_hat = diagnose(populations)[0].max(1)
            if r_hat.max() < 1.3:
                break
            sampler.lagging = np.union1d(sampler.lagging, np.flatnonzero(r_hat > 1.15))
    length, record = _FIRST_LENGTH, _Record()
    patience = _PATIENCE * (0.5 if slow else 3 if sampler.few else 1)
    while True:
        last = sampler.sweeps + length - len(record.populations)
        while sampler.sweeps < last:
            sampler.sweep()
            record.add(sampler.chains)
            if progress and sampler.sweeps % 5 == 0:
                progress(sampler.sweeps, last)
        effects, sds = hierarchy.reported(drawn := np.stack(record.populations, 1))
        r_hat, ess = diagnose(np.concatenate([drawn[..., :1], effects, sds], -1))  # and the mean
        r_hat, ess = r_hat.max(1), ess.min(1)
        # For each parameter, about how many times as long the chains must be.
        fine, rough = (np.fmax(n / ess, (r_hat - 1) / (most - 1)) for most, n in (FINE, CONVERGED))
        lacking = np.where(in_focus, fine, rough)
        # Even those that are no longer waited for, as they would hold the others back.
        sampler.lagging = np.flatnonzero((lacking > 1) & (ess < _SLUGGISH * CHAINS * length))
        if sampler.evaluations > patience:
            lacking = in_focus * rough
        if least_draws:
            lacking = np.fmax(lacking, in_focus * np.fmax(fine, least_draws / ess))
        if lacking.max() <= 1 or sampler.evaluations > _MOST_EVALUATIONS:
            return Population(effects, sds, np.stack(record.points, 1), rough <= 1, r_hat)
        length = int(length * min(max(lacking.max(), 1.2), 1.5))


class _Sampler:
    """Which moves make a sweep, and how they learn from the past."""

    def __init__(
        self,
        hierarchy: Hierarchy,
        log_likelihood: Callable[[np.ndarray], np.ndarray],
        points: np.ndarray,
        log_likelihoods: np.ndarray,
        rng: np.random.Generator,
        slow: int,
    ) -> None:
        size, self._evaluate, self._past, self._slow = hierarchy.size, log_likelihood, points, slow
        self.sweeps, self.evaluations, self.lagging = 0, 0, np.empty(0, int)
        self._pinned, self._gibbs_steps = False, np.zeros(())
        self.few = points.shape[-1] <= _FEW_SESSIONS
        self.chains = Chains(hierarchy, self._likelihood, points[:CHAINS], rng)
        self._blocks = [slice(p, p + 1) for p in range(size)] + [slice(0, size)]
        self._stand_ins = StandIns.flat(size, points.shape[-1]).refined(points, log_likelihoods)
        populations = self.chains.rough_populations(points[: 10 * CHAINS])
        self.chains.adapt(self._stand_ins, self._stand_ins, populations, self._blocks)

    def _likelihood(self, points: np.ndarray) -> np.ndarray:
        self.evaluations += 1
        return self._evaluate(points)

    def sweep(self) -> None:
        """Move all parameters together, and then alone some that have been slow to mix."""
        chains, hierarchy = self.chains, self.chains.hierarchy
        rows = range(hierarchy.terms + hierarchy.levels)
        if self._pinned and not len(self.lagging):
            # The trials pin the sessions down, so carrying them along would gain little.
            rows = rows[self.sweeps % (_SPARSELY * len(rows)) :][:1]
        in_turn = np.roll(self.lagging, -self.sweeps)[:1]
        collapsed = [p for p in in_turn if p >= self._slow and hierarchy.levels == 1]
        carried = self.lagging if self.few else [p for p in in_turn if p not in collapsed]
        for place in (-1, *carried):
            for level in range(hierarchy.levels):
                chains.move_units(chains.blocks[place], level)
            for row in rows:
                chains.move_population(chains.blocks[place], row, wander=place >= 0)
        for place in collapsed:
            chains.collapse(place)
        if len(self.lagging) and self._slow < hierarchy.size:
            chains.jump(slice(self._slow, None), self._past, _JUMPS)
        before = chains.population.copy()
        chains.gibbs()
        self._gibbs_steps += ((chains.population - before) ** 2).mean(0)
        self.sweeps += 1

    def warm_up(self, sweeps: int) -> np.ndarray:
        """Tune the moves over some sweeps. Returns the populations: chains × draws × P × rows."""
        chains, past = self.chains, []
        self._pinned, self._gibbs_steps = False, np.zeros(chains.population.shape[1:])
        for done in range(sweeps):
            chains.gain = 1.5 * (1 + done) ** -0.5
            self.sweep()
            past.append((chains.points, chains.log_likelihoods, chains.population.copy()))
        chains.gain = 0.0
        seen, scores, populations = map(np.concatenate, zip(*past[sweeps // 4 :], strict=True))
        self._past = seen
        self._pinned = bool((self._gibbs_steps / sweeps > _LONG_STEP * populations.var(0)).all())
        self._stand_ins = self._stand_ins.refined(seen, scores)
        states = [state[:2] for state in past[:: -(sweeps // 6)][:4]]
        stiffened = self._stand_ins.stiffened(self._likelihood, states, seen)
        chains.adapt(self._stand_ins, stiffened, populations, self._blocks)
        return populations.reshape(-1, *chains.population.shape).swapaxes(0, 1)


class _Record:
    """Every population drawn, and evenly spaced draws of the sessions' parameters."""

    def __init__(self) -> None:
        self.populations: list[np.ndarray] = []
        self.points: list[np.ndarray] = []
        self._every = 1

    def add(self, chains: Chains) -> None:
        if len(self.populations) % self._every == 0:
            self.points.append(chains.points.astype(np.float32))
        self.populations.append(chains.population.copy())
        if len(self.points) > _MOST_POINTS:
            self.points, self._every = self.points[::2], 2 * self._every
