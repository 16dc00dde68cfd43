import multiprocessing
import re
from pathlib import Path

import autoassoc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.lib.recfunctions import structured_to_unstructured
from sklearn.base import clone

QUICK = {"bottleneck": 1, "seeds": 2, "effort": "quick"}


def test_every_kind_of_data_gives_the_bits_of_the_command_line(wine, command):
    command("compare wine.csv --label target --bottleneck 1 --seeds 2 --effort quick --out out")
    theirs = autoassoc.open_results("out")["comparison"]["nonlinear_cost"].item()
    for data in (wine, pl.DataFrame(wine.to_dict("list")), "wine.csv", Path("wine.csv")):
        assert autoassoc.compare(data, label="target", **QUICK)["comparison"]["nonlinear_cost"].item() == theirs
    assert autoassoc.compare(wine.to_numpy()[:, :-1], **QUICK)["comparison"]["nonlinear_cost"].item() == theirs
    assert sorted(path.name for path in Path().iterdir()) == ["out", "wine.csv"]


def test_columns_keep_their_types_and_doubtful_ones_are_warned_of():
    numbers = np.random.default_rng(0).normal(size=(40, 2))
    frame = pd.DataFrame(numbers, columns=["a", "<b>"], index=pd.date_range("2024-01-01", periods=40, tz="UTC"))
    frame = frame.assign(zip="00501", site=pd.Categorical(["n", "s"] * 20), flag=numbers[:, 0] > 0, other=[{}] * 40)
    with pytest.warns(UserWarning, match="`other`"), pytest.warns(UserWarning, match="`flag` is true or false"):
        results = autoassoc.compare({"<i>": frame}, categorical="site", **QUICK)
    notes = "\n".join(results.notes["<i>"])
    assert all(
        part in notes for part in ["a, <b>, site=n, site=s, flag", "`zip` (text)", "`index` (the time", "`other`"]
    )
    page = results._repr_html_()
    assert "&lt;i&gt;" in page and "<i>" not in page and "<img" in page


def test_data_in_memory_is_keyed_by_its_contents(wine):
    experiment = {"model": {"bottleneck": np.arange(1, 3), "activation": "identity"}}

    def ids(data, form=experiment):
        return list(autoassoc.run(form, data, label="target", out="out").runs["run_id"])

    assert ids(wine) == ids(wine.copy(), "model = { bottleneck = [1, 2], activation = 'identity' }")
    assert not set(ids(wine)) & set(ids(wine.assign(ash=wine["ash"] + 1)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_do_what_its_parent_did(wine):
    def work():
        model = autoassoc.compare(wine, label="target", **QUICK).models["data"]
        model.transform(pd.concat([wine.drop(columns="target")] * 200))

    work()
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_a_misspelt_key_is_named(wine):
    with pytest.raises(autoassoc.InputError, match="lable"):
        autoassoc.compare(wine, lable="target")


def test_the_manuals_examples_run():
    manual = (Path(__file__).parents[3] / "docs" / "python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {}
    for block in blocks:
        exec(block, names)
    assert "nonlinearity helps" in names["results"].answer


def test_the_command_reproduces_a_claim_without_a_checkout(command):
    assert re.search(r"(\d+) of \1 checks pass", command("reproduce pca_subspace"))


def test_a_folder_of_other_rows_is_replaced_only_by_force(wine):
    autoassoc.compare(wine, label="target", out="out", **QUICK)
    autoassoc.compare(wine.copy(), label="target", out="out", n_jobs=None, **QUICK)
    with pytest.raises(autoassoc.InputError, match="other data"):
        autoassoc.compare(wine.head(100), label="target", out="out", **QUICK)
    assert "runs" in autoassoc.compare(wine.head(100), label="target", out="out", force=True, **QUICK)


def test_what_is_masked_is_missing_and_a_column_is_not_given_by_a_count():
    rows = np.ma.masked_greater(np.random.default_rng(0).normal(size=(60, 3)), 2)
    with pytest.warns(UserWarning, match=f"left out {rows.mask.any(axis=1).sum()} rows"):
        autoassoc.compare(rows, **QUICK)
    with pytest.raises(autoassoc.InputError, match="x1, x2"):
        autoassoc.compare(rows, label=2)


def test_a_model_scores_the_frame_that_it_came_from_as_apply_does(command):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({10: generator.normal(size=200), 5: generator.normal(size=200), "note": "text"})
    frame["site"] = generator.choice(["n", "s"], 200)
    detector = autoassoc.detect(frame, categorical="site", window=3, seeds=1, out="out").models["data"]
    frame.to_csv("rows.csv", index=False)
    command("apply out/model.safetensors rows.csv --header true -o scored.csv")
    np.testing.assert_array_equal(-detector.score_samples(frame.iloc[:, ::-1]), pl.read_csv("scored.csv")["score"])
    assert list(detector.predict(frame)[:3] == 0) == [True, True, False]


def test_a_model_shows_its_own_network_and_a_bundle_its_members(wine):
    experiment = {"model": {"bottleneck": 1, "hidden": [3], "activation": "tanh"}, "optimizer": {"max_steps": 5}}
    sweep = autoassoc.run(experiment, wine, label="target")
    model = sweep.model(sweep.runs["run_id"][0])
    again = clone(model).set_params(optimizer={"max_steps": 5}).fit(wine.drop(columns="target"))
    assert again.findings_["cost"] == model.findings_["cost"]
    assert list(autoassoc.detect(wine, model_per="target", seeds=1).models) == ["data/0", "data/1", "data/2"]


def cost(data, **options):
    return autoassoc.compare(data, **QUICK, **options)["comparison"]["linear_cost"].item()


def test_packed_records_are_read_as_their_values_and_names_say():
    rows = np.random.default_rng(0).normal(size=(60, 3))
    records = np.zeros(60, dtype=[("flag", "u1"), ("a", "f8"), ("b", "f8"), ("c", "f8")])
    records["a"], records["b"], records["c"] = rows.T
    view = structured_to_unstructured(records[["a", "b", "c"]])
    assert view.strides[0] == 25
    assert cost(view) == cost(pd.DataFrame(view, copy=False)) == cost(records, exclude="flag") == cost(rows)


def test_a_complex_column_is_two_features_as_in_a_file(tmp_path):
    parts = np.random.default_rng(0).normal(size=(60, 4))
    values = parts.view(complex)
    np.save(tmp_path / "rows.npy", np.asfortranarray(values))
    assert cost(values) == cost(pd.DataFrame(values, columns=["u", "v"])) == cost(tmp_path / "rows.npy") == cost(parts)
    model = autoassoc.compare(values, **QUICK).models["data"]
    np.testing.assert_array_equal(model.transform(values), model.transform(parts))


def test_an_arrow_table_and_records_are_matched_by_name(wine):
    rows = wine.drop(columns="target")
    detector = autoassoc.detect(pa.table(rows), method="mahalanobis").models["data"]
    backwards = rows.iloc[:, ::-1]
    for table in (pa.table(backwards), backwards.to_records(index=False)):
        np.testing.assert_array_equal(detector.score_samples(table), detector.score_samples(rows))


def test_a_recording_gets_blocks_and_its_clock_is_no_feature():
    walk = np.random.default_rng(0).normal(size=(300, 4)).cumsum(axis=0)
    rows = np.column_stack([walk, 0.1 * np.arange(300)])
    results = autoassoc.compare(rows, **QUICK)
    assert results["comparison"]["split"].item() == "blocks"
    assert "`x5` (a counter or a clock" in "\n".join(results.notes["data"])
    model = results.models["data"]
    np.testing.assert_array_equal(model.transform(rows), model.transform(walk))
    assert autoassoc.Detector(method="norm").fit(rows).contributions(rows).shape == (300, 5)


def test_a_model_fills_the_gaps_of_a_frame_as_apply_does(wine, command):
    rows = wine.drop(columns="target")
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    model = autoassoc.compare(rows, missing="fill", out="out", **QUICK).models["data"]
    rows.to_csv("gaps.csv", index=False)
    command("apply out/model.safetensors gaps.csv -o scored.csv")
    np.testing.assert_array_equal(-model.score_samples(rows), pl.read_csv("scored.csv")["score"])


@pytest.mark.parametrize(
    ("ask", "option"),
    [
        (autoassoc.compare, {"contaminated": True}),
        (autoassoc.compare, {"calibration_fraction": 0.2}),
        (autoassoc.compare, {"force": True}),
        (autoassoc.compare, {"image_width": 5}),
        (autoassoc.compare, {"test_fraction": 2}),
        (autoassoc.detect, {"effort": "quick"}),
        (autoassoc.detect, {"folds": 3}),
        (autoassoc.detect, {"window": 0}),
    ],
)
def test_an_option_that_does_not_apply_is_refused(wine, ask, option):
    with pytest.raises(autoassoc.InputError, match="|".join([*option, "pixels"])):
        ask(wine.drop(columns="target"), **option)
