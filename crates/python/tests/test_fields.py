import autoassoc
import numpy as np
import pandas as pd
import pytest
import xarray as xr

QUICK = {"bottleneck": 1, "seeds": 2, "effort": "quick", "surrogates": False}


def cost(data, **options):
    return autoassoc.compare(data, **QUICK, **options)["comparison"]["linear_cost"].item()


@pytest.fixture
def ocean():
    """Maps of 4 × 5 cells with an island, and a second variable in other units."""
    generator = np.random.default_rng(0)
    heat = 280 + generator.normal(size=(60, 4, 5))
    heat[:, 1, 2] = np.nan
    axes = {"time": pd.date_range("2001-01-01", periods=60), "lat": [0.0, 20.0, 40.0, 60.0], "lon": np.arange(5.0)}
    flow = 1e-3 * generator.normal(size=(60, 4, 5))
    return xr.Dataset({"heat": (list(axes), heat), "flow": (list(axes), flow)}, axes)


def test_xarray_gives_the_bits_of_its_netcdf_file(ocean):
    ocean.to_netcdf("ocean.nc", engine="scipy")
    options = {"variables": "heat", "column_weights": "cos_latitude"}
    expected = cost("ocean.nc", **options)
    assert cost(ocean, **options) == cost(ocean["heat"], column_weights="cos_latitude") == expected
    assert cost(ocean["heat"], column_weights=np.cos(np.deg2rad(ocean["lat"]))) == pytest.approx(expected, rel=1e-12)
    assert cost(ocean["heat"]) != expected
    with pytest.raises(autoassoc.InputError, match=r"`heat` \(60 × 4 × 5\), `flow`"):
        cost(ocean)


def test_a_field_comes_back_in_its_shape_and_masked(ocean):
    network = autoassoc.Autoassociator(19, activation="identity", optimizer="svd", analyses=[])
    for heat in (ocean["heat"], ocean["heat"].to_numpy()):
        np.testing.assert_allclose(network.inverse_transform(network.fit_transform(heat)), heat)
    model = autoassoc.compare(ocean, variables=["heat", "flow"], **QUICK).models["data"]
    fields = model.inverse_transform(model.transform(ocean))
    assert {name: field.shape for name, field in fields.items()} == {"heat": (60, 4, 5), "flow": (60, 4, 5)}
    np.testing.assert_array_equal(np.isnan(fields["heat"]), np.isnan(ocean["heat"]))
    with pytest.raises(autoassoc.InputError, match="same grid"):
        model.transform(ocean.isel(lat=slice(None, None, -1)))


def test_arrays_give_labels_and_groups_as_columns_do(wine):
    rows, groups = wine.drop(columns="target"), 2**60 + np.arange(len(wine)) // 9
    expected = cost(wine.assign(batch=groups), label="target", group="batch")
    assert cost(rows, label=wine["target"], group=groups) == expected
    assert cost(rows.to_numpy(), label=list(wine["target"]), group=groups) == expected
    for data in (rows, rows.to_numpy()):
        with pytest.raises(autoassoc.InputError, match="`group`.*177"):
            cost(data, group=groups[1:])
    with pytest.raises(autoassoc.InputError, match="another index"):
        cost(rows.iloc[::-1], label=wine["target"])


def test_weights_of_a_frame_go_by_name(wine):
    rows = wine.drop(columns="target")
    weights = pd.Series(np.arange(1.0, 14.0), rows.columns)
    assert cost(rows, column_weights=weights.iloc[::-1]) == cost(rows, column_weights=list(weights)) != cost(rows)


def test_runs_and_times_are_rows_in_either_order_of_memory():
    runs = np.random.default_rng(0).normal(size=(12, 10, 6))
    flat = cost(runs.reshape(120, 6), group=np.repeat(np.arange(1, 13), 10), scale="standard")
    for stored in (runs, np.asfortranarray(runs), runs.astype(">f8")):
        assert cost(stored, row_axes=2, scale="standard") == flat


def test_axes_and_weights_go_by_their_names_and_coordinates(ocean):
    heat = ocean["heat"].isel(lon=slice(4))
    weights = 1 + heat["lat"]
    assert cost(heat, column_weights=weights.sortby("lat", ascending=False)) == cost(heat, column_weights=weights)
    assert cost(heat.stack(cell=("lat", "lon")), scale="common") == cost(heat)
    network = autoassoc.Autoassociator(1, activation="identity", analyses=[]).fit(heat)
    with pytest.raises(autoassoc.InputError, match="lat × lon"):
        network.transform(heat.transpose("time", "lon", "lat"))


def test_a_model_of_a_transposed_field_reads_that_field_and_an_image_may_give_the_labels():
    cube = np.random.default_rng(0).normal(size=(12, 12, 12))
    transposed, plain = (autoassoc.compare(rows, transpose=rows is cube, **QUICK) for rows in (cube, cube.T))
    np.testing.assert_array_equal(transposed.models["data"].transform(cube), plain.models["data"].transform(cube.T))
    assert cost(cube, row_axes=2, label=cube[:, :, 0] > 0) == cost(cube, row_axes=2)
