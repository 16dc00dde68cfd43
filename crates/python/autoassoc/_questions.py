"""Experiments, the two questions, and their results."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import joblib
import numpy as np
import pandas as pd

from . import _native
from ._data import as_frame, as_json, is_table, is_xarray
from ._keys import as_texts
from ._snapshot import Snapshot

if TYPE_CHECKING:
    from ._estimators import Autoassociator

Folder = str | os.PathLike[str] | None
Source = str | os.PathLike[str] | tuple[str, _native.Frame]
# What the library's notes say of a column that may be misread.
DOUBTS = ("is used as a", "of the type")


class Results:
    """An experiment's tables and its answer. In a notebook it shows the answer and its figure.

    `results["comparison"]` is a table as a DataFrame, and `table_names` lists them.
    """

    def __init__(
        self,
        native: _native.Results,
        models: Sequence[tuple[str, Any]] = (),
        by_bottleneck: Sequence[tuple[str, _native.Autoencoder]] = (),
    ) -> None:
        self._native: _native.Results | Snapshot = native
        self._saved = dict(models)
        self._by_bottleneck = list(by_bottleneck)
        # Once it has been pickled, the models of the runs that it kept.
        self._kept: dict[str, Autoassociator] = {}

    def __getstate__(self) -> dict[str, Any]:
        runs = self.runs
        is_kept = runs["cost"].notna() & runs.get("selected", True)
        kept = self._kept or {run_id: self.model(run_id) for run_id in runs["run_id"][is_kept]}
        # An estimator keeps its findings, which a model's bytes do not hold.
        wrapped = {"models": self.models, "models_by_bottleneck": self.models_by_bottleneck}
        return {"_native": Snapshot(self._native), "_kept": kept, **wrapped}

    def __getitem__(self, table: str) -> pd.DataFrame:
        return pd.DataFrame(dict(self._native.table(table)))

    def __iter__(self) -> Iterator[str]:
        return iter(self.table_names)

    @property
    def table_names(self) -> list[str]:
        return self._native.table_names()

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its settings, costs and findings."""
        return self["runs"]

    @property
    def answer(self) -> str:
        """The answer in sentences, a line for each dataset."""
        return "\n".join(self._native.conclusions())

    @property
    def notes(self) -> dict[str, list[str]]:
        """For each dataset, what was read and what was left out."""
        return dict(self._native.notes())

    @property
    def passed(self) -> bool:
        """Whether no run failed, and every check holds."""
        return self._native.passed()

    @property
    def report(self) -> Path | None:
        """The report's page, if the results are in a folder."""
        return self._native.page()

    @cached_property
    def models(self) -> dict[str, Any]:
        """For each dataset, the fitted `Autoassociator` that `compare` saves, or the `Detector` that `detect` does.

        With `model_per`, there is one for each `dataset/member`.
        """
        from ._estimators import wrap

        models: dict[str, Any] = {}
        for dataset, model in self._saved.items():
            members = {f"{dataset}/{name}": model.member(name) for name in model.member_names()}
            models |= members or {dataset: model}
        return {name: wrap(model) for name, model in models.items()}

    @cached_property
    def models_by_bottleneck(self) -> dict[str, dict[int, "Autoassociator"]]:
        """For each dataset of `compare`, the winner at each bottleneck that was tried."""
        from ._estimators import Autoassociator

        models: dict[str, dict[int, Autoassociator]] = {}
        for dataset, model in self._by_bottleneck:
            models.setdefault(dataset, {})[model.bottleneck()] = Autoassociator._of(model)
        return models

    def model(self, run_id: str) -> "Autoassociator":
        """The fitted network of the run whose id starts so."""
        from ._estimators import Autoassociator

        if not isinstance(self._native, Snapshot):
            return Autoassociator._of(self._native.model(run_id))
        found = [model for own, model in self._kept.items() if own.startswith(run_id)]
        if len(found) != 1:
            raise _native.InputError(f"{len(found)} runs start with `{run_id}`; a pickle keeps only the selected ones")
        return found[0]

    def __repr__(self) -> str:
        return self.answer or f"Results with the tables {', '.join(self.table_names)}"

    def _repr_html_(self) -> str:
        return self._native.html()

    def _warned(self) -> "Results":
        for dataset, notes in self.notes.items():
            for note in notes:
                if any(doubt in note for doubt in DOUBTS) or note.startswith("left out"):
                    warnings.warn(f"{dataset}: {note}", stacklevel=3)
        return self


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_dataset(data: Any) -> bool:
    return _is_path(data) or is_table(data) or is_xarray(data) or np.ndim(data) > 1


def _named(data: Any) -> Mapping[Any, Any]:
    if isinstance(data, list | tuple) and data and all(map(_is_dataset, data)):
        return {f"data_{number}": one for number, one in enumerate(data, 1)}
    return data if isinstance(data, Mapping) and not is_xarray(data) else {"data": data}


def _lab(n_jobs: int | None, force: bool, out: Folder) -> tuple[int, bool]:
    if force and out is None:
        raise _native.InputError("`force` does not apply without `out`, since nothing is written")
    return joblib.effective_n_jobs(n_jobs), force


def _sources(data: Any, keys: Mapping[str, Any]) -> tuple[list[Source], dict[str, Any]]:
    """The data and its keys, as the library takes them."""
    named = _named(data)
    sources = [one if _is_path(one) else (str(name), as_frame(one)) for name, one in named.items()]
    return sources, as_texts(keys, list(named.values()), [one[1] for one in sources if isinstance(one, tuple)])


def compare(
    data: Any,
    *,
    bottleneck: int | Sequence[int] | None = None,
    seeds: int | None = None,
    effort: Literal["quick", "normal", "thorough"] = "normal",
    surrogates: bool = True,
    out: Folder = None,
    force: bool = False,
    n_jobs: int | None = -1,
    **dataset: Any,
) -> Results:
    """Does a nonlinear network reconstruct new rows better than any linear one?

    `data` is an array, a frame, an xarray object, a path or a bundled set's name; or a list of those, or a dict that
    names them. Other keywords are keys of `[[dataset]]`, such as `label`. Nothing is written unless `out` names a
    folder. A gain is held against surrogate data, which tells whether it is structure, unless `surrogates` is false.
    """
    widths = None if bottleneck is None else np.atleast_1d(bottleneck)
    settings = {"bottleneck": widths, "seeds": seeds, "effort": effort, "surrogates": surrogates}
    sources, keys = _sources(data, dataset)
    return Results(*_native.compare(sources, as_json({**settings, **keys}), out, _lab(n_jobs, force, out)))._warned()


def detect(data: Any, *, out: Folder = None, force: bool = False, n_jobs: int | None = -1, **options: Any) -> Results:
    """Makes a detector from normal rows, and judges it beside the baselines if some rows are labelled.

    `data` is as for `compare`, and other keywords are the command's options, such as `label` or `window`.
    """
    sources, keys = _sources(data, options)
    return Results(*_native.detect(sources, as_json(keys), out, _lab(n_jobs, force, out)))._warned()


def run(
    experiment: str | os.PathLike[str] | Mapping[str, Any],
    data: Any = None,
    *,
    out: Folder = None,
    force: bool = False,
    n_jobs: int | None = -1,
    **dataset: Any,
) -> Results:
    """Runs an experiment: a file's path, TOML text, or a dict of the same keys. With `out` it resumes in that folder.

    `data` adds datasets that are in memory, as an array, a frame, or a list or dict of them, with the other keywords as
    their keys.
    """
    if isinstance(experiment, Mapping):
        form, source = "json", as_json(experiment)
    else:
        source = os.fspath(experiment)
        form = "toml" if isinstance(experiment, str) and "=" in source and not os.path.isfile(source) else "file"
    sources, keys = ([], {}) if data is None else _sources(data, dataset)
    frames = [(*one, as_json(keys)) for one in sources if isinstance(one, tuple)]
    if len(frames) < len(sources) or (dataset and not frames):
        raise _native.InputError(
            "`data` and its keys are for rows in memory; a file belongs in the experiment's `dataset`"
        )
    return Results(_native.run(form, source, frames, out, _lab(n_jobs, force, out)))._warned()


def open_results(folder: str | os.PathLike[str]) -> Results:
    """The results in a folder, as the command line or `out` left them."""
    return Results(_native.open(folder))
