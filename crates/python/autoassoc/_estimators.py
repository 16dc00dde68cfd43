"""scikit-learn estimators."""

import json
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OutlierMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from . import _native
from ._data import as_frame, as_json, is_xarray, unmasked, with_names
from ._fields import as_fields
from ._keys import as_texts

Floats = NDArray[np.float64]
Rows = tuple[Floats, list[str] | None] | _native.Frame
USUAL_RATE = 0.05
# The keys of `[[model]]` that are parameters of their own.
NETWORK_KEYS = ("bottleneck", "hidden", "activation", "weight_decay")
WITH_DENSE_LAYERS = ("dense", "variational")
NEED_COLUMNS = ("group", "series", "model_per", "split_column", "score_by", "normal", "window")
# The keys of `[[dataset]]` that say how arrays are read.
ARRAY_KEYS = {"variables", "row_axes", "column_weights"}


def _contiguous(rows: Floats) -> Floats:
    return rows if rows.flags.forc and rows.flags.aligned else np.array(rows)


def _is_field(X: Any) -> bool:
    return is_xarray(X) or getattr(X, "ndim", 2) > 2


def _count_rows(field: Any) -> int:
    return max(len(array) for array in field.values() if array.ndim) if isinstance(field, Mapping) else len(field)


class _Estimator(BaseEstimator):  # type: ignore[misc]
    model_: Any
    random_state: Any
    n_jobs: int | None
    # Whether it came from a table, and so finds its features among a frame's columns.
    _is_from_table = False

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that `autoassoc apply` reads."""
        check_is_fitted(self)
        self.model_.save(path)

    def _training_rows(self, X: Any, keys: Mapping[str, Any]) -> tuple[Rows, dict[str, Any]]:
        """X as the library takes it, with the `keys` of its dataset."""
        self._is_from_table = False
        if "transpose" in keys:
            raise _native.InputError("an estimator takes its rows on the first axis; give it X.T, without `transpose`")
        if _is_field(X) or keys.keys() & ARRAY_KEYS:
            frame = as_frame(X)
            return frame, {"missing": "error", **as_texts(keys, [X], [frame])}
        rows = validate_data(self, unmasked(with_names(X)), dtype=np.float64, ensure_min_samples=2)
        names = list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        return (_contiguous(rows), names), dict(keys)

    def _map(self, method: str, X: ArrayLike) -> Floats:
        """What that method of the model makes of each row."""
        check_is_fitted(self)
        apply: Callable[[Floats, int], Floats] = getattr(self.model_, method)
        X = with_names(X)
        if (frame := self._as_read(X)) is not None:
            rows = self.model_.rows_of(frame, self._jobs())
            is_unscored = np.isnan(rows).all(axis=1)
            rows[is_unscored] = 0.0
            values = apply(rows, self._jobs())
            values[is_unscored] = np.nan
            return values
        # The library refuses what is not finite, so it is not looked for twice.
        rows = validate_data(self, unmasked(X), dtype=np.float64, reset=False, ensure_all_finite=False)
        return apply(_contiguous(rows), self._jobs())

    def _as_read(self, X: Any) -> _native.Frame | None:
        """X as the table that the model came from was read; None if its columns are simply the features."""
        if _is_field(X):
            return as_frame(X)
        if not self._is_from_table:
            return None
        if hasattr(self, "feature_names_in_"):
            return as_frame(X) if isinstance(X, pd.DataFrame) else None
        if isinstance(X, pd.DataFrame) and set(self.model_.feature_names()) <= set(X.columns):
            return as_frame(X)
        # The array that it came from may have been complex, or have had columns that are no features.
        is_other = np.ndim(X) == 2 and (np.iscomplexobj(X) or np.shape(X)[1] != self.n_features_in_)
        return as_frame(np.asanyarray(X)) if is_other else None

    def _jobs(self) -> int:
        return int(joblib.effective_n_jobs(self.n_jobs))

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _name_features(self) -> None:
        names = self.model_.feature_names()
        self.n_features_in_ = len(names)
        self._is_from_table = True
        self.__dict__.pop("feature_names_in_", None)
        if not all(re.fullmatch(r"x\d+(\[t.*\])?", name) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)


class Autoassociator(TransformerMixin, _Estimator):  # type: ignore[misc]
    """An autoencoder as a transformer, from rows in their own units to codes.

    Parameters
    ----------
    bottleneck : the number of codes. With an `effort` it may be "auto", for the model that `compare` would save.
    effort : "quick", "normal" or "thorough" fits the model that `compare` would choose, by a fifth of the rows.
        Without it, one network is trained as the parameters below say.
    hidden : the widths of the encoder's other layers, which the decoder mirrors.
    activation : that of the hidden units; `identity` makes the network linear.
    weight_decay : μ in ½μ Σ‖W‖², beside a cost that is a sum over rows.
    scale : how the columns are scaled; by default `standard`, or with an `effort` as `compare` chooses.
    dataset, model, optimizer : other keys of those blocks of an experiment; an optimizer may be just its kind.
    analyses : those whose findings are wanted; by default `pca`, `end_of_learning` and `hessian`.
    random_state : the seed of the initial weights.
    n_jobs : the threads, as scikit-learn counts them; by default -1, for every core. No result depends on it.

    Attributes
    ----------
    verdict_ : what training converged to, such as `minimum`; None without `hessian`, as from `compare` or a file.
    findings_ : every column of its row in `runs`, such as `cost` and `pca_gap`.
    n_iter_ : the steps that it took.
    """

    def __init__(
        self,
        bottleneck: int | Literal["auto"] = 2,
        *,
        effort: Literal["quick", "normal", "thorough"] | None = None,
        hidden: Sequence[int] = (),
        activation: str = "sigmoid",
        weight_decay: float = 0.0,
        scale: str | None = None,
        dataset: Mapping[str, Any] | None = None,
        model: Mapping[str, Any] | None = None,
        optimizer: str | Mapping[str, Any] | None = None,
        analyses: Sequence[str] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.bottleneck = bottleneck
        self.effort = effort
        self.hidden = hidden
        self.activation = activation
        self.weight_decay = weight_decay
        self.scale = scale
        self.dataset = dataset
        self.model = model
        self.optimizer = optimizer
        self.analyses = analyses
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Trains on the rows of X; y is not used."""
        self._refuse_overridden()
        if "window" in (self.dataset or {}):
            raise _native.InputError("a transformer takes rows one by one; give `window` to `run` or `detect`")
        rows, dataset = self._training_rows(X, {"scale": self.scale, **(self.dataset or {})})
        self._hold(self._trained(rows, dataset) if self.effort is None else self._chosen(rows, dataset))
        if isinstance(rows, _native.Frame):
            self._name_features()
        return self

    def _chosen(self, rows: Rows, dataset: Mapping[str, Any]) -> _native.Autoencoder:
        """The winner of one split of `compare`, which holds out no test rows."""
        defaults = type(self)().get_params()
        for key in ("hidden", "activation", "weight_decay", "model", "optimizer", "analyses"):
            if as_json({key: getattr(self, key)}) != as_json({key: defaults[key]}):
                raise _native.InputError(f"`{key}` does not apply with an `effort`, which chooses the model")
        widths = None if self.bottleneck == "auto" else [self.bottleneck]
        options: dict[str, Any] = {"bottleneck": widths, "effort": self.effort, "seeds": 1, "first_seed": self._seed()}
        options |= {"surrogates": False, "test_fraction": 0.0, **dataset}
        if isinstance(rows, _native.Frame):
            options["exclude_counters"] = False
        return _native.Autoencoder.choose(rows, as_json(options), (self._jobs(), False))

    def _trained(self, rows: Rows, dataset: Mapping[str, Any]) -> _native.Autoencoder:
        if self.bottleneck == "auto":
            raise _native.InputError('bottleneck="auto" needs an `effort`')
        model = {key: getattr(self, key) for key in NETWORK_KEYS}
        if (self.model or {}).get("kind", "dense") not in WITH_DENSE_LAYERS:
            # Others have no such layers, so such a parameter is passed on, and refused, only if it was set.
            defaults = type(self)().get_params()
            model = {key: value for key, value in model.items() if key == "bottleneck" or value != defaults[key]}
        optimizer = {"kind": self.optimizer} if isinstance(self.optimizer, str) else self.optimizer or {}
        blocks = [dataset, {**model, **(self.model or {})}, optimizer]
        analyses = None if self.analyses is None else list(self.analyses)
        settings = [as_json(block) for block in blocks]
        return _native.Autoencoder.fit(rows, settings, analyses, self._seed(), (self._jobs(), False))

    def _refuse_overridden(self) -> None:
        """Refuses a parameter that was set, and that one of the dicts sets to something else."""
        defaults, dicts = type(self)().get_params(), {**(self.dataset or {}), **(self.model or {})}
        for key in dicts.keys() & {"scale", *NETWORK_KEYS}:
            given, default, other = (as_json({key: value}) for value in (getattr(self, key), defaults[key], dicts[key]))
            if given not in (default, other):
                raise _native.InputError(f"`{key}` is given twice, as a parameter and in a dict; keep one")

    def transform(self, X: ArrayLike) -> Floats:
        """The codes of these rows."""
        return self._map("encode", X)

    def inverse_transform(self, X: ArrayLike) -> Any:
        """The rows that these codes stand for, in the original units.

        A field comes back in its shape, with NaN where it is masked. Several come as a dict, by their names.
        """
        check_is_fitted(self)
        rows = self.model_.decode(_contiguous(check_array(X, dtype=np.float64)), self._jobs())
        return as_fields(rows, json.loads(self.model_.fields()))

    def decoder_jacobian(self, codes: ArrayLike) -> Any:
        """The slopes of `inverse_transform` at these codes. They have its shape, and a last axis for the codes."""
        check_is_fitted(self)
        points = _contiguous(check_array(codes, dtype=np.float64))
        slopes = as_fields(self.model_.jacobians(points, self._jobs()), json.loads(self.model_.fields()))

        def arranged(by_code: Floats) -> Floats:
            return np.moveaxis(by_code.reshape(*points.shape, *by_code.shape[1:]), 1, -1)

        return {name: arranged(own) for name, own in slopes.items()} if isinstance(slopes, dict) else arranged(slopes)

    def export(self, path: str | os.PathLike[str], part: Literal["encoder", "decoder"]) -> None:
        """Writes one half as an ONNX graph, in the original units. The encoder gives the codes before projection."""
        check_is_fitted(self)
        self.model_.save_onnx(part, path)

    def score_samples(self, X: ArrayLike) -> Floats:
        """Minus each row's squared reconstruction error, in scaled units."""
        return -self._map("score", X)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean of `score_samples`, so that more is better."""
        return float(self.score_samples(X).mean())

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """`code_1`, `code_2`, …, as `autoassoc apply` names them."""
        check_is_fitted(self)
        if input_features is not None:
            given = np.asarray(input_features, dtype=object)
            if not np.array_equal(given, getattr(self, "feature_names_in_", given)):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(given) != self.n_features_in_:
                raise ValueError(f"input_features should have length equal to the {self.n_features_in_} features")
        return np.array([f"code_{unit + 1}" for unit in range(self.model_.bottleneck())], dtype=object)

    @classmethod
    def load(cls, path: str | os.PathLike[str], member: str | None = None) -> Self:
        """A fitted one from a model file, or from one `member` of a bundle."""
        model = _native.Autoencoder.load(path)
        return cls._of(model if member is None else model.member(member))

    @classmethod
    def _of(cls, model: _native.Autoencoder) -> Self:
        training = json.loads(model.training())
        network, optimizer = training["model"], training["optimizer"]
        # `fit` takes features alone, and so no key that needs another column.
        dataset = {key: value for key, value in training["dataset"].items() if key not in NEED_COLUMNS}
        own = {key: network.pop(key) for key in NETWORK_KEYS if key in network}
        own.update(bottleneck=model.bottleneck(), hidden=tuple(own.get("hidden", ())))
        if network.get("kind") == "dense":
            del network["kind"]
        estimator = cls(
            **own,
            scale=dataset.pop("scale", None),
            dataset=dataset or None,
            model=network or None,
            optimizer=optimizer["kind"] if list(optimizer) == ["kind"] else optimizer or None,
            analyses=training["analyses"],
            random_state=training["seed"],
        )._hold(model)
        estimator._name_features()
        return estimator

    def _hold(self, model: _native.Autoencoder) -> Self:
        self.model_ = model
        self.findings_ = dict(model.findings())
        self.verdict_ = self.findings_.get("verdict")
        self.n_iter_ = self.findings_.get("steps")
        return self


class Detector(OutlierMixin, _Estimator):  # type: ignore[misc]
    """The detector of `autoassoc detect`, with scikit-learn's signs: -1 and low scores are for anomalies.

    Parameters
    ----------
    false_alarm_rate : the share of new normal rows that may be rejected. By default 0.05, or with a warning the least
        that fewer than 38 rows can promise.
    contaminated : whether there are unknown outliers among the training rows.
    method : `model` for the ensemble of networks, or a baseline such as `nearest_neighbours` or `mahalanobis`.
    scale : how the columns are scaled.
    random_state : the seed of the initial weights, and of the rows that set the threshold.
    n_jobs : the threads, as scikit-learn counts them; by default -1, for every core. No result depends on it.

    Attributes
    ----------
    offset_ : `decision_function` is `score_samples` less this.
    false_alarm_rate_ : the rate that the threshold promises.
    certified_radius_ : every row with a scaled feature beyond it is rejected; None for a baseline.
    """

    def __init__(
        self,
        false_alarm_rate: float | None = None,
        *,
        contaminated: bool = False,
        method: str = "model",
        scale: str = "standard",
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.contaminated = contaminated
        self.method = method
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Trains on most of the rows of X, and sets the threshold on the others; y is not used."""
        rows, _ = self._training_rows(X, {})
        rate = self.false_alarm_rate
        if rate is None:
            count = len(rows[0]) if isinstance(rows, tuple) else _count_rows(X)
            rate = max(USUAL_RATE, 1 / (count // 2 + 1))
            if rate > USUAL_RATE:
                warnings.warn(f"{count} rows promise no false-alarm rate below {rate:.3f}", stacklevel=2)
        options = {key: getattr(self, key) for key in ("contaminated", "method", "scale")}
        options |= {"false_alarm_rate": rate, "first_seed": self._seed()}
        self._hold(_native.Detector.fit(rows, as_json(options), (self._jobs(), False)))
        if isinstance(rows, _native.Frame):
            self._name_features()
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """Minus the score that `autoassoc apply` gives, so that lower is more unusual."""
        return -self._map("score", X)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Negative for the rows that are rejected."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """1 for the rows that are accepted, -1 for those that are rejected, and 0 for any that have no score."""
        margins = self.decision_function(X)
        return np.select([margins < 0, margins >= 0], [-1, 1], 0)

    def contributions(self, X: ArrayLike) -> Floats:
        """Each feature's part of each row's score. They add up to minus `score_samples`."""
        return self._map("contributions", X)

    @classmethod
    def load(cls, path: str | os.PathLike[str], member: str | None = None) -> Self:
        """A fitted one from a file of `autoassoc detect`, or from one `member` of a bundle."""
        model = _native.Detector.load(path)
        return cls._of(model if member is None else model.member(member))

    @classmethod
    def _of(cls, model: _native.Detector) -> Self:
        training = json.loads(model.training())
        estimator = cls(
            model.false_alarm_rate(),
            contaminated=training["contaminated"],
            method=model.method(),
            scale=training["dataset"].get("scale", "standard"),
            random_state=training["seed"],
        )._hold(model)
        estimator._name_features()
        return estimator

    def _hold(self, model: _native.Detector) -> Self:
        self.model_ = model
        self.offset_ = -model.greatest_accepted()
        self.false_alarm_rate_ = model.false_alarm_rate()
        self.certified_radius_ = model.certified_radius()
        return self


def wrap(model: _native.Autoencoder | _native.Detector) -> Autoassociator | Detector:
    return Detector._of(model) if isinstance(model, _native.Detector) else Autoassociator._of(model)
