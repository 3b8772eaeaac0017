"""What has names is matched by them, and not by its position."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal

import fastmil
from fastmil import AutoMIL, Bags, SoftBagSVM
from fastmil.cli.main import main
from samples import witnessed, write_slides

X, Y = witnessed()
IDS = np.array([f"s{b}" for b in np.random.default_rng(1).permutation(40)])
BAGS = Bags(X, ids=IDS)
LINEAR = SoftBagSVM(kernel="linear")


def as_series(values):
    return pd.Series(list(values), IDS).sort_index()


def as_dict(values):
    return dict(sorted(zip(IDS.tolist(), list(values), strict=True)))


def with_strangers(values):
    return pd.concat([as_series(values), pd.Series([values[0]], ["other"])])


def with_endings(values):
    return as_series(values).add_suffix(".svs")


@pytest.mark.parametrize("named", [as_series, as_dict, with_strangers, with_endings])
def test_values_for_each_bag(named, rng):
    patients, numbers, weights = np.arange(40) // 2, rng.random(40), rng.random((40, 10))
    bags = Bags(
        BAGS,
        groups=named(patients),
        sites=named(patients % 3),
        weights=named(weights),
        covariates={"age": named(numbers)},
    )
    assert_equal([bags.groups, bags.sites], [patients, patients % 3])
    assert_array_equal(bags.weights, weights)
    assert_array_equal(bags.covariates[:, 0], numbers)

    model = fastmil.fit(BAGS, named(Y), sample_weight=named(numbers), effort="quick")
    expected = fastmil.fit(BAGS, Y, sample_weight=numbers, effort="quick")
    assert_array_equal(model.predict_proba(X), expected.predict_proba(X))
    assert model.score(BAGS, named(Y), named(numbers)) == model.score(X, Y, numbers)

    folds = patients % 3
    result = fastmil.evaluate(LINEAR, BAGS, named(Y), groups=named(patients), cv=named(folds))
    assert_equal([result.predictions[key] for key in ("truth", "fold")], [Y, folds])
    assert_equal(result.by(named(folds)), result.by(folds))


def test_an_index_that_only_numbers_the_rows_goes_by_position():
    bags = Bags(X, ids=np.arange(40)[::-1], groups=pd.Series(np.arange(40)))
    assert_array_equal(bags.groups, np.arange(40))
    from_one = pd.Series(np.arange(40), np.arange(1, 41))  # which are the ids, and no row numbers
    assert_array_equal(Bags(X, ids=np.arange(40, 0, -1), groups=from_one).groups, bags.ids)
    named = pd.Series(np.arange(40)).rename_axis("bag")
    assert_array_equal(Bags(bags, groups=named).groups, np.arange(40)[::-1])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (as_series(Y).rename({"s7": "S7"}), "lacks 's7'"),
        (as_series(Y).add_prefix("x"), "To match by position"),
        (as_series(Y).rename({"s7": "s8"}), "'s8' more than once"),
    ],
)
def test_ids_that_do_not_match_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        LINEAR.fit(BAGS, y)


@pytest.mark.parametrize("task", ["labels", "numbers"])
def test_the_columns_of_y_and_its_gaps(task):
    X = witnessed(120, shift=0)[0]
    y = pd.DataFrame(X[:, :, :2].max(axis=1), columns=["a", "b"])
    y = (y > 1.6) * 1.0 if task == "labels" else y
    y.iloc[::5, 0] = np.nan
    model, new, truth = fastmil.fit(X[:80], y[:80], effort="quick"), X[80:], y[80:]
    assert model.score(new, truth[["b", "a"]]) == model.score(new, truth) > 0.5
    one, other = (fastmil.evaluate(model, new, y, cv="prefit") for y in (truth, truth[["b", "a"]]))
    assert_equal(one.metrics, other.metrics)
    with pytest.raises(ValueError, match="lacks 'b'"):
        model.score(new, truth.rename(columns={"b": "c"}))


@pytest.mark.parametrize("key", ["encoder", "extractor"])
def test_files_that_name_another_encoder_are_refused(key, in_empty_folder, capsys):
    for folder, name in {"ours": "uni_v1", "same": "UNI-v1-0a1b2c3d", "theirs": "phikon"}.items():
        write_slides(X, folder, **{key: name})
    write_slides(X, "unnamed")
    fastmil.save(AutoMIL(effort="quick").fit(fastmil.read("ours")[0], Y), "model")
    assert [main(["predict", "model", folder]) for folder in ("same", "unnamed")] == [0, 0]
    assert main(["predict", "model", "theirs"]) == 1
    assert "'uni_v1', but these files name 'phikon'" in capsys.readouterr().err
    assert main(["predict", "model", "theirs", "--same-encoder"]) == 0

    Path("theirs/s3.h5").replace("ours/s3.h5")
    with pytest.raises(ValueError, match=r"s3.h5 names 'phikon'"):
        fastmil.read("ours")


def test_the_inner_folds_of_a_search():
    folds, weights = np.arange(40) // 14, np.arange(40) > 0
    by_id, by_position = (
        AutoMIL(effort="quick", cv=cv).fit(BAGS, Y, weights) for cv in (as_series(folds), folds)
    )
    assert_array_equal(by_id.decision_function(X), by_position.decision_function(X))
