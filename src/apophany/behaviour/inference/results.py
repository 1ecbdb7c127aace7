"""What `fit` returns."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from apophany.behaviour.display import Displayed
from apophany.behaviour.parameters import Prior, to_line
from apophany.behaviour.sessions import Problem
from apophany.errors import unknown_name

if TYPE_CHECKING:
    import xarray as xr

    from apophany.behaviour.learners.learner import Learner

QUANTILES = {"estimate": 0.5, "lower": 0.05, "upper": 0.95}
MOST_PARETO_K = 0.7
# With less information than this, estimates would correlate with the truth below about 0.6.
_LEAST_INFORMATION = 0.4
_NOT_TRIALWISE = {"of_recording", "exclude", "change_point", "counted", "scale_width"}
OUTDATED = (
    "This fit is from Apophany 0.1, which scaled each session by itself and took response noise "
    "to be independent."
)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Displayed):
    """Posteriors for every session and model.

    Args:
        tree: All of it, in ArviZ's groups. There, a `recording` is one subject's session, and
            variables are named `model_parameter`.
        learners: The learners that were fitted, unless the fit comes from a file.
    """

    tree: xr.DataTree
    learners: tuple[Learner, ...] = ()

    @property
    def models(self) -> list[str]:
        """The names of the fitted models."""
        return self.tree["scores"]["model"].to_numpy().tolist()

    @property
    def outdated(self) -> bool:
        """Whether it was made by Apophany 0.1."""
        return "outdated" in self.tree.attrs

    @cached_property
    def recordings(self) -> pd.DataFrame:
        """The subject and session of each recording."""
        scores = self.tree["scores"]
        return pd.DataFrame({name: scores[name].to_numpy() for name in ("subject", "session")})

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Each parameter's posterior median and 90% interval, in the data's units."""
        parts = []
        for draws in self.tree["posterior"].data_vars.values():
            values = np.quantile(draws.to_numpy()[0], list(QUANTILES.values()), axis=0)
            labels = {name: draws.attrs[name] for name in ("model", "parameter")}
            parts.append(
                self.recordings.assign(**labels, **dict(zip(QUANTILES, values, strict=True)))
            )
        return _by_recording(parts)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Log evidence, the held-out log probability a response, and the sampler's diagnostics."""
        scores = self.tree["scores"].to_dataset()
        return _by_recording(
            [
                self.recordings.assign(
                    model=model, **{str(name): scores[name].to_numpy()[i] for name in scores}
                )
                for i, model in enumerate(self.models)
            ]
        )

    @cached_property
    def measures(self) -> pd.DataFrame:
        """The task's model-free measures, a row a session."""
        values = self.tree["measures"]["value"]
        measures = pd.DataFrame(values.to_numpy(), columns=values["measure"].to_numpy().tolist())
        return self.recordings.join(measures.dropna(axis=1, how="all"))

    @cached_property
    def descriptors(self) -> pd.DataFrame:
        """Each recording's value in the trial table's columns that are constant within sessions."""
        stored = self.tree["descriptors"]["values"]
        columns = zip(stored["column"].to_numpy().tolist(), stored.to_numpy().tolist(), strict=True)
        return self.recordings.assign(**{name: json.loads(text) for name, text in columns})

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The trials that were fitted, as `fit` takes them."""
        rows = self.tree["constant_data"].to_dataset().to_pandas().reset_index(drop=True)
        assert isinstance(rows, pd.DataFrame)
        labels = self.recordings.iloc[rows.pop("of_recording")].reset_index(drop=True)
        return labels.join(rows.where(rows != ""))

    @property
    def problems(self) -> list[Problem]:
        """The sessions that were left out, under every model or the one named, and why."""
        return [Problem(*row) for row in self.tree["problems"]["left_out"].to_numpy().tolist()]

    @property
    def notes(self) -> list[str]:
        """What to know before quoting the results."""
        notes = [f"{OUTDATED} Fit the trials again before quoting it."] * self.outdated
        for model in self.models:
            own = self._variables("posterior", model).values()
            found = [
                self.doubt(model, v.attrs["parameter"]) for v in own if v.attrs["of"] == "learner"
            ]
            notes += filter(None, found)
        notes += [f"Left out. {problem}" for problem in self.problems]
        notes += [
            f"'{model}' has no estimates for {count} of the sessions, which the other models keep."
            for model in self.models
            if (count := (~self.has_posterior(model)).sum())
        ]
        return notes + [
            f"Subject {row.subject}, session {row.session}: the sampling of '{row.model}' reached "
            f"its limit with a Pareto k of {row.pareto_k:.2f}, so its held-out score is rough."
            for row in self.scores.itertuples()
            if getattr(row, "pareto_k", 0) > MOST_PARETO_K
        ]

    def parameters(self, model: str) -> list[str]:
        """The names of a model's parameters, the learner's first.

        Args:
            model: A fitted model's name.
        """
        return list(self._variables("posterior", model))

    def has_posterior(self, model: str) -> np.ndarray:
        """For each recording, whether the model could be fitted. If not, its results are NaN.

        Args:
            model: A fitted model's name.
        """
        return self.tree["scores"]["log_evidence"].sel(model=model).notnull().to_numpy()

    def priors(self, model: str) -> dict[str, Prior]:
        """The median and the spread of each prior of a model, as `Setup` takes them.

        Args:
            model: A fitted model's name.
        """
        variables = self._variables("posterior", model).items()
        return {n: (float(v.attrs["median"]), float(v.attrs["spread"])) for n, v in variables}

    def draws(self, model: str, parameter: str) -> xr.DataArray:
        """One parameter's posterior draws: chain × draw × recording.

        Args:
            model: A fitted model's name.
            parameter: One of its parameters.
        """
        found = self._variables("posterior", model)
        if parameter not in found:
            raise unknown_name(f"parameter of '{model}' named", parameter, found)
        return found[parameter]

    def information(self, model: str, parameter: str) -> float:
        """The share of the prior's variance that a session's trials remove, on average.

        Args:
            model: A fitted model's name.
            parameter: One of its parameters. A fixed one gives NaN.
        """
        draws = self.draws(model, parameter)
        if not (spread := draws.attrs["spread"]):
            return np.nan
        left = to_line(draws.to_numpy()[0, :200], draws.attrs["link"]).var(0)
        return float(max(1 - np.nanmean(left) / spread**2, 0))

    def doubt(self, model: str, parameter: str) -> str:
        """A sentence if these trials do not identify a parameter, and otherwise no text.

        Args:
            model: A fitted model's name.
            parameter: One of its parameters.
        """
        information = self.information(model, parameter)
        reason = self.draws(model, parameter).attrs["unidentified"] if information >= 0 else ""
        if not reason and information < _LEAST_INFORMATION:
            reason = f"a session's trials remove only {information:.0%} of the prior's variance"
        return reason and f"Not identified: {parameter} of '{model}', as {reason}."

    def trialwise(self, model: str) -> pd.DataFrame:
        """Every trial with the model's posterior mean signals, such as regressors for imaging.

        Args:
            model: A fitted model's name.
        """
        table = self.trials.drop(columns=list(_NOT_TRIALWISE), errors="ignore")
        table.insert(2, "model", model)
        signals = self._variables("trialwise", model)
        return table.assign(**{name: values.to_numpy() for name, values in signals.items()})

    def summary(self) -> pd.DataFrame:
        """Each parameter's median and central 90% over the sessions' estimates.

        For a single session, they are its posterior's. `information` is as the method gives it.
        """
        grouped = self.estimates.groupby(["model", "parameter"], sort=False)
        if len(self.recordings) == 1:
            table = grouped[list(QUANTILES)].first()
        else:
            table = pd.DataFrame({n: grouped["estimate"].quantile(q) for n, q in QUANTILES.items()})
        table = table.set_axis(["median", "5%", "95%"], axis=1)
        return table.assign(
            information=[self.information(*key) for key in table.index]
        ).reset_index()

    def headline(self) -> str:
        people = self.recordings["subject"].nunique()
        absent = {p[:2] for p in self.problems} - set(self.recordings.itertuples(False))
        left_out = f"; {len(absent)} left out" * bool(absent)
        counts = f"participants: {people}; sessions: {len(self.recordings)}{left_out}"
        return f"Fit ({counts}; {self.tree.attrs['description']})"

    def _variables(self, group: str, model: str) -> dict[str, xr.DataArray]:
        if model not in self.models:
            raise unknown_name("fitted model", model, self.models)
        variables = self.tree[group].data_vars.values()
        return {v.attrs["parameter"]: v for v in variables if v.attrs["model"] == model}


def _by_recording(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
