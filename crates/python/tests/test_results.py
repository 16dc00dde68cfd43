import pickle

import autoassoc
import numpy as np
import onnxruntime
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

QUICK = {"seeds": 1, "effort": "quick", "surrogates": False}
NETWORK = {"hidden": [5], "optimizer": {"max_steps": 15}}
ACTIVATIONS = ("identity", "sigmoid", "tanh", "relu", "softplus", "silu", "gelu")


def sheet(rows, columns=24, dimensions=2):
    generator = np.random.default_rng(0)
    places = generator.uniform(-1, 1, (rows, dimensions))
    waves = np.sin(1.5 * places @ generator.normal(size=(dimensions, columns)) + np.arange(columns))
    return (3 + waves + 0.01 * generator.normal(size=waves.shape)) * np.geomspace(1, 100, columns)


def run_graph(path, values):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: values})[0]


@pytest.mark.parametrize(
    "settings",
    [
        *({**NETWORK, "activation": name} for name in ACTIVATIONS),
        {**NETWORK, "model": {"tied": True, "bypass": True}},
        {**NETWORK, "model": {"bias": False, "output": "softplus"}, "scale": "minmax"},
        {**NETWORK, "model": {"components": 6, "decoder": "radial"}},
        {"model": {"kind": "quadratic"}},
        {"model": {"kind": "radial"}},
        {"model": {"kind": "radial", "codes": "isomap"}},
    ],
)
def test_onnxruntime_gives_what_the_model_does(settings, command):
    rows = sheet(200)
    rows[:, 3] = 7
    model = autoassoc.Autoassociator(2, analyses=[], **settings).fit(rows)
    model.save("model.safetensors")
    command("export model.safetensors --part decoder -o decoder.onnx")
    model.export("encoder.onnx", "encoder")
    rows[0, 3] = 8
    codes = model.transform(rows)
    np.testing.assert_allclose(run_graph("encoder.onnx", rows), codes, rtol=0, atol=1e-8 * abs(codes).max())
    for points in (codes, 30 * codes) if "activation" in settings else (codes,):
        decoded = model.inverse_transform(points)
        np.testing.assert_allclose(run_graph("decoder.onnx", points), decoded, rtol=0, atol=1e-8 * rows.max())


def test_a_fields_graph_and_jacobian_keep_its_mask():
    field = sheet(100).reshape(100, 4, 6)
    field[:, 1, 2] = np.nan
    model = autoassoc.Autoassociator(2, model={"kind": "quadratic"}).fit(field)
    codes = model.transform(field)
    model.export("encoder.onnx", "encoder")
    model.export("decoder.onnx", "decoder")
    np.testing.assert_allclose(run_graph("encoder.onnx", field.reshape(100, 24)), codes, atol=1e-10)
    np.testing.assert_allclose(run_graph("decoder.onnx", codes), model.inverse_transform(codes).reshape(100, 24))
    step = np.array([0, 1e-4])
    slopes = (model.inverse_transform(codes + step) - model.inverse_transform(codes - step)) / 2e-4
    np.testing.assert_allclose(model.decoder_jacobian(codes)[..., 1], slopes, atol=1e-6)


def test_an_effort_fits_a_model_far_better_than_pca_and_can_find_the_bottleneck():
    train, test = np.split(sheet(1200), [1000])
    model = autoassoc.Autoassociator(2, effort="quick").fit(train)
    scaled = (test - train.mean(axis=0)) / train.std(axis=0)
    pca = PCA(2).fit(scale(train))
    assert -model.score(test) < 0.05 * ((pca.inverse_transform(pca.transform(scaled)) - scaled) ** 2).sum(axis=1).mean()
    searched = clone(model).set_params(bottleneck="auto", n_jobs=1).fit(train)
    np.testing.assert_array_equal(searched.transform(test), model.transform(test))
    with pytest.raises(autoassoc.InputError, match="hidden"):
        autoassoc.Autoassociator(effort="quick", hidden=[4]).fit(train)


def test_results_have_a_model_for_each_bottleneck_and_survive_a_pickle():
    rows = sheet(120)
    results = autoassoc.compare(rows, bottleneck=[1, 2], **QUICK)
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(results))))
    assert copy.answer == results.answer and copy["comparison"].equals(results["comparison"])
    for width, model in copy.models_by_bottleneck["data"].items():
        assert model.transform(rows).shape == (120, width)
        np.testing.assert_array_equal(copy.model(model.findings_["run_id"]).transform(rows), model.transform(rows))
    assert list(copy.models_by_bottleneck["data"]) == [1, 2]
