"""How a fit's results are arranged in ArviZ's groups. docs/fitting.md describes each group."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from apophany.behaviour.sessions import Arrays, Problem, Session

if TYPE_CHECKING:
    from apophany.behaviour.model import Model

_NO_DESCRIPTORS = {"subject", "session", "block", "exclude", "problem"}


def gather(
    models: Sequence[Model],
    results: Mapping[Model, Mapping[Session, Arrays]],
    sessions: Sequence[Session],
    problems: Sequence[Problem],
    trials: pd.DataFrame,
    seed: int,
) -> xr.DataTree:
    """The tree of a fit. `results` also holds the baselines, which are only scored."""
    from apophany.behaviour.inference.posterior import SCORES, missing_fit

    task = models[0].task
    fits = {
        model: [own.get(s) or missing_fit(next(iter(own.values())), s.inputs) for s in sessions]
        for model, own in results.items()
    }
    recordings = {
        "recording": np.arange(len(sessions)),
        "subject": ("recording", np.array([session.subject for session in sessions], object)),
        "session": ("recording", np.array([session.label for session in sessions], object)),
    }
    groups: dict[str, dict[str, Any]] = {
        name: {}
        for name in (
            "posterior",
            "log_likelihood",
            "observed_data",
            "posterior_predictive",
            "trialwise",
        )
    }
    for model in models:
        for group, name, dims, values, attrs in _variables(model, fits[model], sessions):
            groups[group][f"{model.name}_{name}"] = dims, values, {"model": model.name} | attrs

    def stacked(name: str, of: Sequence[Model]) -> np.ndarray:
        return np.array([[found[name] for found in fits[model]] for model in of])

    scores = stacked("scores", list(fits))
    columns = {name: (("model", "recording"), scores[..., i]) for i, name in enumerate(SCORES)}
    columns["responses"] = ("model", "recording"), scores[..., 0].astype(int)
    compared = xr.Dataset(columns, recordings | {"model": np.array([m.name for m in fits], object)})
    measures = pd.DataFrame([task.measures(session.inputs) for session in sessions])
    settings = {
        "task": task.name,
        "settings": json.dumps(asdict(task)),
        "description": task.describe(),
        "models": json.dumps({model.name: model.learner.description for model in fits}),
        "seed": seed,
    }
    draws = {"chain": [0], "draw": np.arange(fits[models[0]][0]["draws"].shape[1])}
    left_out = np.array(problems, str).reshape(-1, len(Problem._fields))
    return xr.DataTree.from_dict(
        {name: xr.Dataset(variables) for name, variables in groups.items()}
        | {
            "/": xr.Dataset(attrs=settings),
            "posterior": xr.Dataset(groups["posterior"], recordings | draws),
            "log_likelihood": xr.Dataset(groups["log_likelihood"], draws),
            "constant_data": _rows(sessions),
            "scores": compared.isel(model=slice(len(models))),
            "comparison": compared.assign(
                held_out_parts=(("model", "recording", "part"), stacked("held_out", list(fits)))
            ),
            "measures": xr.Dataset(
                {"value": (("recording", "measure"), measures.to_numpy(float))},
                {"measure": measures.columns.to_numpy(object)},
            ),
            "descriptors": _descriptors(trials, sessions),
            "problems": xr.Dataset({"left_out": (("problem", "field"), left_out)}),
        }
    )


def _variables(
    model: Model, fits: list[Arrays], sessions: Sequence[Session]
) -> list[tuple[str, str, tuple[str, ...], np.ndarray, dict[str, Any]]]:
    """A model's variables: each with its group, name, dimensions, values and attributes."""

    def joined(name: str, axis: int) -> np.ndarray:
        return np.concatenate([found[name] for found in fits], axis)

    draws, variables = np.stack([found["draws"] for found in fits], -1), list[Any]()
    learnt = {p.name for p in model.learner.parameters}
    for p, values in zip(model.parameters, draws, strict=True):
        prior = p.in_units(model.task.width)
        attrs = {
            "parameter": p.name,
            "link": p.link,
            "median": prior.median,
            "spread": prior.spread,
        }
        attrs["of"] = "learner" if p.name in learnt else "response"
        attrs["unidentified"] = model.learner.unidentified.get(p.name, "")
        variables.append(("posterior", p.name, ("chain", "draw", "recording"), values[None], attrs))
    parts = joined("log_likelihood", 0).T[None]
    answer = model.responses[0].answer
    variables.append(("log_likelihood", answer, ("chain", "draw", "part"), parts, {}))
    for name in (part.answer for part in model.responses):
        given = np.concatenate([s.inputs[name][s.inputs["scored"]] for s in sessions])
        replicates = joined(f"replicates:{name}", 1).astype(np.float32)[None]
        attrs = {"parameter": name}
        variables += [
            ("observed_data", name, ("scored",), model.task.in_units(given), attrs),
            ("posterior_predictive", name, ("chain", "draw", "scored"), replicates, attrs),
        ]
    for key in fits[0]:
        if key != (name := key.removeprefix("trialwise:")):
            variables.append(("trialwise", name, ("row",), joined(key, 0), {"parameter": name}))
    return variables


def _rows(sessions: Sequence[Session]) -> xr.Dataset:
    lengths = list(map(len, sessions))
    columns = {
        "of_recording": np.repeat(np.arange(len(sessions)), lengths),
        "trial": np.concatenate([1 + np.arange(length) for length in lengths]),
    }
    for name in sessions[0].rows:
        if name != "starts":
            values = np.concatenate([session.rows[name] for session in sessions])
            text = values.dtype == object
            columns[name] = np.where(pd.isna(values), "", values.astype(str)) if text else values
    return xr.Dataset({name: ("row", values) for name, values in columns.items()})


def _descriptors(trials: pd.DataFrame, sessions: Sequence[Session]) -> xr.Dataset:
    """The table's other columns that are constant within each session, as JSON: any name goes."""
    others = [name for name in trials if name not in {*_NO_DESCRIPTORS, *sessions[0].rows}]
    keys = [
        trials[name].astype(str).to_numpy() if name in trials else np.full(len(trials), "1")
        for name in ("subject", "session")
    ]
    each = trials[others].groupby(keys, sort=False)
    labels = [(session.subject, session.label) for session in sessions]
    constant = (each.nunique().reindex(labels) <= 1).all()
    kept = each.first().reindex(labels).loc[:, constant]
    texts = [kept[name].to_json(orient="records", double_precision=15) for name in kept]
    names = np.array(list(map(str, kept.columns)), object)
    return xr.Dataset({"values": ("column", np.array(texts, object))}, {"column": names})
