"""What every classifier owes its users."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fastmil
from fastmil import Bags
from samples import multilabel, planted, ragged

pytestmark = pytest.mark.filterwarnings("ignore:No bag was predicted")

MODELS = {
    "linear": fastmil.SoftBagSVM(kernel="linear"),
    "rbf": fastmil.SoftBagSVM(k=2, weighting="gmm"),
    "ismil": fastmil.ISMIL(),
    "ismil positive": fastmil.ISMIL(10, prototypes="positive"),
    "miles": fastmil.MILES(),
    "auto": fastmil.AutoMIL(cv=3),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


BAGS, Y = planted()
NEW_BAGS, NEW_Y = planted(seed=1)


def test_learns_and_points_at_the_witness(model):
    assert model.fit(BAGS, Y) is model
    assert is_classifier(model)
    assert (model.n_features_in_, model.classes_.tolist(), model.pos_label_) == (5, [0, 1], 1)
    assert model.score(NEW_BAGS, NEW_Y) >= 0.85
    assert_array_equal(model.predict(NEW_BAGS), model.decision_function(NEW_BAGS) > 0)
    scores, tops = model.instance_scores(NEW_BAGS), model.top_instances(NEW_BAGS, n=3)
    for bag, values, top in zip(NEW_BAGS, scores, tops, strict=True):
        assert values.shape == (len(bag),)
        assert_array_equal(values[top], np.sort(values)[::-1][:3])
    assert np.mean([tops[b][0] == len(NEW_BAGS[b]) - 1 for b in np.flatnonzero(NEW_Y)]) > 0.9


@pytest.mark.parametrize("form", [list, Bags, lambda bags: pd.Series(bags, dtype=object)])
def test_works_inside_scikit_learn(model, form):
    bags = form(BAGS)
    pipeline = make_pipeline(FunctionTransformer(lambda bags: [2 * bag for bag in bags]), model)
    assert cross_val_score(pipeline, bags, Y, cv=2, scoring="roc_auc").mean() > 0.9
    search = GridSearchCV(model, {"class_weight": [None, "balanced"]}, cv=2, error_score="raise")
    assert search.fit(bags, Y).score(NEW_BAGS, NEW_Y) > 0.8
    calibrated = CalibratedClassifierCV(model, cv=2).fit(bags, Y)
    assert np.mean(calibrated.predict_proba(form(NEW_BAGS)).argmax(axis=1) == NEW_Y) > 0.8


def test_metadata_is_routed(model):
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        scores = cross_val_score(model, BAGS, Y, cv=2, params={"sample_weight": np.ones(60)})
    assert scores.mean() > 0.8


def test_pickles_and_clones_agree(model):
    expected = model.fit(BAGS, Y).decision_function(NEW_BAGS)
    assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(NEW_BAGS), expected)
    assert_array_equal(clone(model).fit(BAGS, Y).decision_function(NEW_BAGS), expected)


def test_threads_change_no_bit(model):
    bags, y = planted(300, d=200, n_classes=3)
    one, two = (model.set_params(n_jobs=n).fit(bags, y).decision_function(bags) for n in (1, 2))
    assert_array_equal(one, two)


def test_a_bag_s_score_does_not_depend_on_its_company(model):
    model.fit(BAGS, Y)
    alone = [model.decision_function([bag])[0] for bag in NEW_BAGS[:9]]
    assert_allclose(alone, model.decision_function(NEW_BAGS)[:9], atol=1e-9)


@pytest.mark.parametrize(
    "names", [("normal", "cancer"), ("a", "b"), (7, 3), (False, True), (-1, 1)]
)
def test_renaming_two_classes_changes_no_prediction(model, names):
    expected = clone(model).fit(BAGS, Y).predict(NEW_BAGS)
    model.fit(BAGS, np.array(names)[Y])
    assert model.pos_label_ == names[1]
    assert_array_equal(model.predict(NEW_BAGS), np.array(names)[expected])


def test_multiclass_with_a_background_class_under_any_names(model):
    (bags, y), (new_bags, new_y) = planted(90, n_classes=3), planted(n_classes=3, seed=1)
    expected = clone(model).fit(bags, y).predict(new_bags)
    assert np.mean(expected == new_y) >= 0.85
    names = np.array(["none", "owl", "jay"])
    model.fit(bags, pd.Categorical(names[y]))
    assert model.classes_.tolist() == ["jay", "none", "owl"]
    assert_array_equal(model.predict(new_bags), names[expected])
    assert model.instance_scores(new_bags)[0].shape == (len(new_bags[0]), 3)
    tops = model.top_instances(new_bags, label="owl")
    assert np.mean([tops[b][0] == len(new_bags[b]) - 1 for b in range(1, 60, 3)]) >= 0.9


def test_multilabel(model):
    (bags, Y), (new_bags, new_Y) = multilabel(), multilabel(seed=1)
    assert np.mean(model.fit(bags, Y).predict(new_bags) == new_Y) >= 0.85
    tops = np.concatenate(model.top_instances(new_bags, label=2))
    assert np.mean(tops[new_Y[:, 2] == 1] == 2) >= 0.9


def test_a_label_that_no_bag_has_is_never_predicted(model):
    bags, Y = multilabel()
    Y[:, 1] = 0
    with pytest.warns(UserWarning, match="label columns 1 are the same"):
        model.fit(bags, Y)
    assert not model.predict(bags)[:, 1].any()


def test_pos_label_is_obeyed(model):
    assert model.set_params(pos_label=0).fit(BAGS, Y).pos_label_ == 0


def test_bags_of_no_weight_are_left_out(model):
    expected = clone(model).fit(BAGS, Y).decision_function(NEW_BAGS)
    model.fit(BAGS + NEW_BAGS, [*Y, *1 - NEW_Y], sample_weight=np.repeat([1, 0], 60))
    assert_array_equal(model.decision_function(NEW_BAGS), expected)


def test_class_weight_moves_the_threshold(model):
    bags, y = planted(shift=1.5)
    counts = [
        model.set_params(class_weight={0: 1, 1: weight}).fit(bags, y).predict(NEW_BAGS).sum()
        for weight in (0.01, 100)
    ]
    assert counts[0] < counts[1]


@pytest.mark.parametrize("dtype", ["f2", "f4", "i2"])
def test_raw_features_of_any_type_and_scale(model, dtype):
    def raw(bags):
        return [(bag * [300, 10, 30, 5, 100] + 1000).astype(dtype) for bag in bags]

    assert model.fit(raw(BAGS), Y).score(raw(NEW_BAGS), NEW_Y) >= 0.85


@pytest.mark.parametrize(
    "bags",
    [
        [np.ones((3, 2))] * 6,
        [np.full((1, 1), float(b % 2)) for b in range(6)],
        ragged(np.random.default_rng(0), 6, 300),
        [np.c_[np.tile(bag, (3, 2)), np.zeros(3 * len(bag))] for bag in BAGS[:6]],
    ],
    ids=["identical", "single values", "wide", "duplicates"],
)
def test_degenerate_data_give_finite_scores(model, bags):
    model.fit(bags, Y[:6])
    assert np.isfinite(model.decision_function(bags)).all()
    assert np.isfinite(np.concatenate(model.instance_scores(bags))).all()


def test_named_columns_are_matched_by_name(model):
    frames = [pd.DataFrame(bag, columns=list("abcde")) for bag in BAGS]
    expected = model.fit(frames, Y).decision_function(frames)
    assert_array_equal(model.decision_function([f[list("edcba")] for f in frames]), expected)
    with pytest.raises(ValueError, match="lacks the feature columns 'e'"):
        model.predict([f[list("abcd")] for f in frames])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.zeros(60)}, "one class"),
        ({"y": Y[:-1]}, "60 bags but 59 labels"),
        ({"y": np.zeros(sum(map(len, BAGS)))}, "one label an instance"),
        ({"y": np.linspace(0, 1, 60)}, "continuous: bag 1"),
        ({"y": [*Y[:-1], np.nan]}, "no value at position 59"),
        ({"y": np.c_[Y, 2 * Y]}, "bag 1 has 2 in column 1"),
        ({"y": None}, "y is None"),
        ({"y": Y, "sample_weight": -Y}, "-1.0 for bag 1"),
        ({"y": Y, "sample_weight": [1]}, "one value for each"),
    ],
)
def test_bad_labels_name_their_cause(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(BAGS, **arguments)


def test_every_parameter_is_checked(model):
    for name in model.get_params():
        with pytest.raises(ValueError, match=name):
            clone(model).set_params(**{name: "nonsense"}).fit(BAGS, Y)


def test_misuse_of_a_model(model):
    with pytest.raises(NotFittedError):
        model.predict(BAGS)
    model.fit(BAGS, Y)
    with pytest.raises(ValueError, match=r"have 4 features, but .* with 5"):
        model.predict([np.ones((2, 4))])
    with pytest.raises(ValueError, match="label is 'x', but the classes are 0, 1"):
        model.top_instances(BAGS, label="x")
