import pickle
import signal
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from autoassoc import Autoassociator, Detector, InputError
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator


def read_exactly(file):
    """pandas' own parser may be wrong in the last bit."""
    return pd.DataFrame(pl.read_csv(file).to_dict(as_series=False))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [Autoassociator(), Detector()], ids=repr)
def test_scikit_learn_finds_no_fault(estimator):
    check_estimator(estimator)


def test_a_linear_network_is_scikit_learns_pca(wine):
    rows = StandardScaler().fit_transform(wine.drop(columns="target"))
    ours, pca = Autoassociator(3, activation="identity").fit(rows), PCA(3).fit(rows)
    copies = pca.inverse_transform(pca.transform(rows))
    np.testing.assert_allclose(ours.inverse_transform(ours.transform(rows)), copies, atol=1e-8)
    assert ours.verdict_ == "global_minimum"
    assert ours.score(rows) == pytest.approx(-((rows - copies) ** 2).sum(axis=1).mean())


def test_both_work_in_a_pipeline_under_a_search(wine):
    rows, classes = wine.drop(columns="target"), wine["target"]
    codes = make_pipeline(Autoassociator(activation="tanh", weight_decay=1.0), LogisticRegression())
    search = GridSearchCV(codes, {"autoassociator__bottleneck": [1, 3]}, cv=3, n_jobs=2).fit(rows, classes)
    assert search.best_params_ == {"autoassociator__bottleneck": 3}
    detector, grid = make_pipeline(StandardScaler(), Detector()), {"detector__method": ["model", "norm"]}
    rows.iloc[::10] *= np.random.default_rng(0).uniform(0, 3, rows.iloc[::10].shape)
    is_normal = np.arange(len(rows)) % 10 > 0
    search = GridSearchCV(detector.set_params(detector__contaminated=True), grid, cv=2, scoring="roc_auc")
    assert search.fit(rows, is_normal).best_score_ > 0.95


def test_a_network_has_the_bits_of_the_command_line(wine, command):
    Path("e.toml").write_text("""
        dataset = { kind = "file", path = "wine.csv", label = "target" }
        model = { bottleneck = 2, hidden = [5], activation = "tanh", weight_decay = 0.5 }
    """)
    command("run e.toml --out out")
    rows = wine.drop(columns="target")
    ours = Autoassociator(2, hidden=(5,), activation="tanh", weight_decay=0.5).fit(rows)
    theirs = read_exactly("out/runs.csv").iloc[0]
    assert (ours.findings_["cost"], ours.verdict_) == (theirs["cost"], theirs["verdict"])

    command(f"export out --run {theirs['run_id']} -o theirs.safetensors")
    ours.save("ours.safetensors")
    command("apply ours.safetensors wine.csv -o codes.csv")
    codes = read_exactly("codes.csv")[ours.get_feature_names_out()]
    for model in (ours, pickle.loads(pickle.dumps(ours)), Autoassociator.load("theirs.safetensors")):
        np.testing.assert_array_equal(model.transform(rows), codes)


def test_a_detector_has_the_bits_of_the_command_line_and_the_opposite_sign(wine, command):
    command("detect wine.csv --exclude target --out out")
    command("apply out/model.safetensors wine.csv -o scored.csv")
    scored, rows = read_exactly("scored.csv"), wine.drop(columns="target")
    for detector in (Detector().fit(rows), Detector.load("out/model.safetensors")):
        np.testing.assert_array_equal(-detector.score_samples(rows), scored["score"])
        np.testing.assert_array_equal(detector.predict(rows) == -1, scored["decision"] == "reject")


def test_mistakes_are_value_errors_with_the_librarys_words(wine):
    with pytest.raises(InputError, match="tanh"):
        Autoassociator(activation="tanj").fit(wine)
    with pytest.raises(ValueError, match="needs 999 normal cases"):
        Detector(0.001).fit(wine)


def test_another_thread_runs_during_a_fit_and_ctrl_c_stops_it(wine):
    endless = Autoassociator(optimizer={"kind": "adam", "max_steps": 10**12, "tolerance": 0})
    # The timer fires only if the fit has let go of the interpreter.
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless.fit(wine)
    assert Autoassociator(activation="identity").fit(wine).verdict_ == "global_minimum"


@pytest.mark.parametrize(
    "estimator",
    [
        Autoassociator(weight_decay=2, scale="minmax"),
        Autoassociator(1, hidden=(3,), model={"bypass": True}, optimizer={"max_steps": 5}, analyses=[], random_state=4),
        Detector(0.1, contaminated=True, scale="minmax", random_state=3),
    ],
    ids=repr,
)
def test_a_loaded_estimator_has_the_settings_that_it_was_fitted_with(wine, tmp_path, estimator):
    estimator.fit(wine).save(tmp_path / "model.safetensors")
    assert type(estimator).load(tmp_path / "model.safetensors").get_params() == estimator.get_params()


def test_a_parameter_that_a_dict_would_override_is_refused(wine):
    with pytest.raises(InputError, match="twice"):
        Autoassociator(3, model={"bottleneck": 1}).fit(wine)


def test_a_closed_form_fits_saves_and_fits_again(tmp_path):
    along = np.linspace(-1, 1, 41)
    rows = np.column_stack([3 * along, along**2])
    fitted = Autoassociator(1, scale="center", model={"kind": "quadratic"}).fit(rows)
    np.testing.assert_allclose(fitted.inverse_transform(fitted.transform(rows)), rows, atol=1e-6)
    fitted.save(tmp_path / "model.safetensors")
    again = clone(Autoassociator.load(tmp_path / "model.safetensors")).fit(rows)
    np.testing.assert_array_equal(again.transform(rows), fitted.transform(rows))
