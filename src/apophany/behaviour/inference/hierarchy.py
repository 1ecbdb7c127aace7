"""The hierarchical model, and the moves of its Markov chains, which all advance together.

A session's parameters, in prior sds, are its predictors times their effects, plus a deviation of
the person and, if people have several sessions, one of the session. Each deviation is normal.

Given the population, people are independent, so all are moved at once. The population is moved in
two ways. One holds the sessions' parameters, and works where the trials pin those down. The other
carries them along by the stand-ins, and works where they do not.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from apophany.behaviour.inference.ensembles import Ensembles
from apophany.behaviour.inference.stand_ins import StandIns, transport

_FREEDOM = 8.0
_ACCEPTANCE = 0.33
_PASSES = 4  # of the population's terms, over one set of candidates


class Hyperprior(NamedTuple):
    """The population's priors, as multiples of each parameter's own spread.

    Each is one number, or one for each free parameter.

    Args:
        mean_sd: The sd of the normal prior on the mean, which is centred on the parameter's median.
        effect_sd: The sd of the normal prior on each effect, which is centred on zero.
        sd_scale: The scale of the half-normal priors on the sds.
    """

    mean_sd: ArrayLike = 1.0
    effect_sd: ArrayLike = 1.5
    sd_scale: ArrayLike = 1.0


class Hierarchy:
    """The design, whose first column is the intercept, and each session's person, in order."""

    def __init__(
        self, design: np.ndarray, person: np.ndarray, size: int, prior: Hyperprior
    ) -> None:
        sessions, self.terms = design.shape
        self.size, self.person = size, person
        self.firsts = np.flatnonzero(np.diff(person, prepend=-1))
        self.counts = np.diff(self.firsts, append=sessions)
        self.levels = 1 + (len(self.firsts) < sessions)
        # The mean's prior is on the middle of the design, so that it favours no group. Orthogonal
        # columns make the terms nearly independent, so that each can move alone.
        self.middle = np.append(0, design.mean(0)[1:])
        basis, upper = np.linalg.qr(design - self.middle)
        self.basis, self.to_effects = basis * sessions**0.5, np.linalg.inv(upper) * sessions**0.5
        mean_sd, effect_sd, self.sd_scale = (np.full(size, sd, float) for sd in prior)
        spreads = np.column_stack([mean_sd, *[effect_sd] * (self.terms - 1)])
        scaled = self.to_effects / spreads[..., None]
        self.prior_precision = scaled.mT @ scaled
        self.basis_sums = self.by_person(self.basis.T)

    def by_person(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.firsts, -1)

    def is_people(self, level: int) -> bool:
        """Whether a level's units are people with several sessions, and not the sessions."""
        return level < self.levels - 1

    def spread(self, values: np.ndarray, level: int) -> np.ndarray:
        return values.take(self.person, -1) if self.is_people(level) else values

    def log_prior(self, population: np.ndarray) -> np.ndarray:
        """Of the orthogonal effects and the square roots of the sds: chains × P × rows."""
        effects, roots = population[..., : self.terms], population[..., self.terms :]
        squares = np.einsum("cpj,pjk,cpk->c", effects, self.prior_precision, effects)
        of_sds = np.log(np.abs(roots)) - 0.5 * (roots**2 / self.sd_scale[:, None]) ** 2
        return of_sds.sum((1, 2)) - squares / 2

    def reported(self, population: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The design's own effects, and the sds."""
        effects = population[..., : self.terms] @ self.to_effects.T
        effects[..., 0] -= effects @ self.middle
        return effects, population[..., self.terms :] ** 2


class _Coordinates(NamedTuple):
    """The stand-ins as some parameters see them, at each level."""

    own: slice
    stand_ins: StandIns
    precisions: list[np.ndarray]
    blur: np.ndarray

    @classmethod
    def of(cls, own: slice, stand_ins: StandIns, h: Hierarchy, within: np.ndarray) -> _Coordinates:
        precision = stand_ins.precision[own, own]
        # What a session says of its person is blurred by the session's own deviation.
        widened = precision.transpose(2, 0, 1) * within[own] + np.eye(len(precision))
        blur = np.linalg.inv(widened).transpose(1, 2, 0).copy()
        pooled = h.by_person(np.einsum("pqr,qsr->psr", blur, precision))
        precisions = [np.ascontiguousarray(x) for x in (pooled, precision)][-h.levels :]
        return cls(own, stand_ins, precisions, blur)


class _Block(NamedTuple):
    """Parameters that move together, with their proposals' shapes and step sizes."""

    own: slice
    for_units: _Coordinates
    for_population: _Coordinates
    rows: list[tuple[np.ndarray, np.ndarray, np.ndarray]]
    steps: list[np.ndarray]


class Chains:
    """The chains' states. `deviations` are in sds, for each level: chains × P × units."""

    def __init__(
        self,
        hierarchy: Hierarchy,
        log_likelihood: Callable[[np.ndarray], np.ndarray],
        start: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.hierarchy, self._likelihood, self._rng = hierarchy, log_likelihood, rng
        self.points, self.log_likelihoods = start, log_likelihood(start)
        self.population = np.full((*start.shape[:2], hierarchy.terms + hierarchy.levels), 0.8)
        self.deviations: list[np.ndarray] = []
        self.blocks: list[_Block] = []
        self.gain = 0.0
        for _ in range(3):
            self.gibbs()

    def rough_populations(self, draws: np.ndarray) -> np.ndarray:
        """Populations of about the right spread, from draws of the sessions' own posteriors."""
        found = []
        for points in (*draws.reshape(-1, *self.points.shape), self.points):
            self.points = points
            self.gibbs()
            found.append(self.population.copy())
        return np.concatenate(found)

    def adapt(
        self, stand_ins: StandIns, stiffened: StandIns, populations: np.ndarray, blocks: list[slice]
    ) -> None:
        """Shape the proposals by new stand-ins, and by past populations: draws × P × rows."""
        hierarchy, old = self.hierarchy, self.blocks
        centre, count = populations.mean(0), len(populations)
        offsets = (populations - centre).transpose(2, 0, 1)
        covariances = offsets.mT @ offsets / count
        covariances *= np.where(np.eye(hierarchy.size), 1, count / (count + 5 * hierarchy.size))
        couplings = np.linalg.inv(covariances + 1e-12 * np.eye(hierarchy.size))
        self.blocks = []
        for place, own in enumerate(blocks):
            loose, stiff = (
                _Coordinates.of(own, kind, hierarchy, centre[:, -1] ** 4)
                for kind in (stand_ins, stiffened)
            )
            roots = np.linalg.cholesky(np.linalg.inv(couplings[:, own, own]))
            rows = list(zip(centre.T, roots.mT @ couplings[:, own], roots, strict=True))
            sizes = [x.shape[-1] for x in loose.precisions] + [1] * len(rows)
            steps = old[place].steps if old else [np.full(size, 0.7) for size in sizes]
            self.blocks.append(_Block(own, loose, stiff, rows, steps))

    def gibbs(self) -> None:
        """Draw the population, and the people's deviations, given the sessions' parameters."""
        h, rng, points = self.hierarchy, self._rng, self.points
        variances = self.population[..., h.terms :] ** 4
        within = variances[..., -1:]
        precision, shift = np.eye(h.terms) * points.shape[-1], points @ h.basis
        if h.levels > 1:
            shares = variances[..., :1] / (within + h.counts * variances[..., :1])
            weighted = h.basis_sums * shares[:, :, None]
            precision = precision - weighted @ h.basis_sums.T
            shift -= (weighted @ h.by_person(points)[..., None])[..., 0]
        whitening = np.linalg.inv(
            np.linalg.cholesky(precision / within[..., None] + h.prior_precision)
        )
        white = whitening @ (shift / within)[..., None] + rng.standard_normal((*shift.shape, 1))
        self.population[..., : h.terms] = effects = (whitening.mT @ white)[..., 0]
        deviations = [points - effects @ h.basis.T]
        if h.levels > 1:
            own = rng.normal(shares * h.by_person(deviations[0]), np.sqrt(shares * within))
            deviations = [own, deviations[0] - h.spread(own, 0)]
        for row, own in enumerate(deviations, h.terms):
            # Exact under a flat prior on the sd, so that only the true prior needs accepting.
            now = self.population[..., row] ** 2
            new = np.sqrt((own**2).sum(-1) / rng.chisquare(own.shape[-1] - 1, now.shape))
            accepted = (new**2 - now**2) / (2 * h.sd_scale**2) < rng.exponential(size=now.shape)
            self.population[..., row] = np.sqrt(np.where(accepted, new, now))
        sds = self.population[..., h.terms :] ** 2
        self.deviations = [own / sds[..., level, None] for level, own in enumerate(deviations)]

    def move_units(self, block: _Block, level: int) -> None:
        """Move each unit of a level, and carry the level below along."""
        h, step = self.hierarchy, block.steps[level]
        white, _, _ = self._carry(
            block.for_units, self.population, self._deviations(block), True, level
        )
        white[level], ratios = self._perturbed(white[level], step)
        deviations, points, _ = self._carry(block.for_units, self.population, white, False, level)
        log_likelihoods = self._likelihood(points)
        gained = log_likelihoods - self.log_likelihoods + self._prior_gain(block, deviations, -1)
        if h.is_people(level):
            gained = h.by_person(gained) + self._prior_gain(block, deviations, level)
        accepted = self._accept(gained + ratios, step)
        moved = h.spread(accepted, level)
        for below in range(level, h.levels):
            where = accepted if below == level else moved
            np.copyto(self.deviations[below][:, block.own], deviations[below], where=where[:, None])
        self._keep(points, log_likelihoods, moved)

    def jump(self, own: slice, past: np.ndarray, times: int) -> None:
        """Move the sessions with no stand-in, across modes and along the flat side of a cliff.

        The proposals alternate: some parameters are drawn anew from the population, or a session
        moves by the difference between two of its own `past` states (draws × P × sessions).
        """
        rng = self._rng
        kept, sds = self.deviations[-1][:, own], self.population[:, own, -1:] ** 2
        for time in range(times):
            if time % 2:
                pairs = past[rng.integers(len(past), size=(2, len(kept)))][:, :, own]
                new = kept + (pairs[0] - pairs[1]) * (rng.choice((0.2, 0.5, 1.0)) / sds)
                gained = (kept**2 - new**2).sum(1) / 2
            else:
                chosen = rng.permutation(kept.shape[1])[: rng.integers(1, 4)]
                new, gained = kept.copy(), 0.0
                new[:, chosen] = rng.standard_normal(new[:, chosen].shape)
            points = self.points.copy()
            points[:, own] += sds * (new - kept)
            log_likelihoods = self._likelihood(points)
            gained = gained + log_likelihoods - self.log_likelihoods
            accepted = gained > -rng.exponential(size=gained.shape)
            np.copyto(kept, new, where=accepted[:, None])
            self._keep(points, log_likelihoods, accepted)

    def move_population(self, block: _Block, row: int, wander: bool = False) -> None:
        """Move one term's effects, or one level's sds, and carry every deviation along.

        To `wander` is to step by any of a wide range of sizes, and not to trust the past's shape.
        """
        h, (centre, whitening, root) = self.hierarchy, block.rows[row]
        step, now = block.steps[h.levels + row], (self.population[..., row] - centre) @ whitening.T
        new, ratios = self._perturbed(now[..., None], step)
        if wander:
            sizes = np.exp(self._rng.uniform(-1.5, 2, (len(now), 1)))
            new, ratios = self._rng.normal(now, sizes)[..., None], np.zeros_like(ratios)
        population = self.population.copy()
        population[:, block.own, row] += (new[..., 0] - now) @ root.T
        white, _, log_det = self._carry(
            block.for_population, self.population, self._deviations(block), True
        )
        deviations, points, new_log_det = self._carry(
            block.for_population, population, white, False
        )
        log_likelihoods = self._likelihood(points)
        gained = (log_likelihoods - self.log_likelihoods).sum(1) + log_det - new_log_det
        gained += sum(
            self._prior_gain(block, deviations, level).sum(1) for level in range(h.levels)
        )
        gained += h.log_prior(population) - h.log_prior(self.population)
        gained[(population[..., h.terms :] <= 0).any((1, 2))] = -np.inf
        accepted = self._accept(gained[:, None] + ratios, step)
        np.copyto(self.population, population, where=accepted[:, None])
        for kept, own in zip(self.deviations, deviations, strict=True):
            np.copyto(kept[:, block.own], own, where=accepted[:, None])
        self._keep(points, log_likelihoods, accepted)

    def collapse(self, p: int) -> None:
        """Move one parameter's effects and sd with the sessions summed out, and then those.

        It is for people with one session each. It needs no stand-in, so it serves sessions with
        several modes, or with a cliff.
        """
        h, rng, points = self.hierarchy, self._rng, self.points.copy()

        def log_likelihood(values: np.ndarray) -> np.ndarray:
            points[:, p] = values
            return self._likelihood(points)

        def spread(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return rows[:, : h.terms] @ h.basis.T, rows[:, -1] ** 2

        def log_target(population: np.ndarray) -> np.ndarray:
            return ensembles.log_marginal(*spread(population[:, p])) + h.log_prior(population)

        centres, (sd,) = spread(np.array([[row[0][p] for row in self.blocks[p].rows]]))
        present, scale = (self.points[:, p], self.log_likelihoods), sd * rng.uniform(0.6, 1.2)
        ensembles = Ensembles.around(present, log_likelihood, centres, scale)
        now, units = log_target(self.population), len(h.basis) ** -0.5
        for row in [*range(h.terms), -1] * _PASSES:
            moved, error = self.population.copy(), units * (sd if row >= 0 else 0.35 * sd**0.5)
            moved[:, p, row] += rng.normal(0, error * np.exp(rng.uniform(0.5, 2.5, len(now))))
            moved[:, p, -1] = np.abs(moved[:, p, -1])
            new = log_target(moved)
            accepted = new - now > -rng.exponential(size=len(now))
            self.population[accepted], now[accepted] = moved[accepted], new[accepted]
        means, sds = spread(self.population[:, p])
        points[:, p], self.log_likelihoods = ensembles.choose(means, sds, rng)
        self.points, self.deviations[-1][:, p] = points, (points[:, p] - means) / sds[:, None]

    def _deviations(self, block: _Block) -> list[np.ndarray]:
        return [np.ascontiguousarray(own[:, block.own]) for own in self.deviations]

    def _carry(
        self,
        block: _Coordinates,
        population: np.ndarray,
        given: list[np.ndarray],
        whiten: bool,
        first: int = 0,
    ) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        """Turn deviations into white coordinates, or back, from the `first` level down.

        Also returns the sessions' parameters, and the log determinant of the whitening.
        """
        h, own, (precision, shift) = self.hierarchy, block.own, block.stand_ins
        points, found, log_det = self.points.copy(), [], np.zeros(len(population))
        points[:, own] = population[:, own, : h.terms] @ h.basis.T
        for level, values in enumerate(given):
            sds, result = population[:, own, h.terms + level] ** 2, values
            if level >= first:
                slope = shift[own] - np.einsum("pqr,cqr->cpr", precision[own], points)
                if h.is_people(level):
                    slope = h.by_person(np.einsum("pqr,cqr->cpr", block.blur, slope))
                arrays = map(np.ascontiguousarray, (block.precisions[level], slope, sds, values))
                result, volume = transport(*arrays, whiten)
                log_det += volume
            found.append(result)
            points[:, own] += h.spread(sds[..., None] * (values if whiten else result), level)
        return found, points, log_det

    def _perturbed(self, white: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An autoregressive proposal that keeps a Student's t, and the log ratio to undo that.

        At a step of 1 it is nearly an independent draw, and at a small one a random walk.
        """
        freedom, squares = _FREEDOM + white.shape[1], _FREEDOM + (white**2).sum(1)
        scale = step * np.sqrt(squares / self._rng.chisquare(freedom, squares.shape))
        new = np.sqrt(1 - step**2) * white + scale[:, None] * self._rng.standard_normal(white.shape)
        return new, freedom / 2 * np.log((_FREEDOM + (new**2).sum(1)) / squares)

    def _prior_gain(self, block: _Block, deviations: list[np.ndarray], level: int) -> np.ndarray:
        return (self.deviations[level][:, block.own] ** 2 - deviations[level] ** 2).sum(1) / 2

    def _accept(self, log_ratios: np.ndarray, step: np.ndarray) -> np.ndarray:
        accepted = log_ratios > -self._rng.exponential(size=log_ratios.shape)
        if self.gain:
            step *= np.exp(self.gain * (accepted.mean(0) - _ACCEPTANCE))
            step.clip(0.003, 1, step)
        return accepted

    def _keep(self, points: np.ndarray, log_likelihoods: np.ndarray, where: np.ndarray) -> None:
        self.points = np.where(where[:, None], points, self.points)
        self.log_likelihoods = np.where(where, log_likelihoods, self.log_likelihoods)
