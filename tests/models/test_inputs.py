"""Sparse bags, gaps, instance weights and covariates, from `Bags` to predictions."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import fastmil
from fastmil import ISMIL, MILES, AutoMIL, BagPooler, Bags, EachInstance, SoftBagSVM
from fastmil._search.leaderboard import describe
from samples import planted, sparse_planted


def again(model, tmp_path):
    fastmil.save(model, tmp_path / "model")
    return fastmil.load(tmp_path / "model")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options", [{}, {"k": 3}, {"k": "all"}, {"standardize": False}, {"C": 1e4, "k": "all"}]
)
def test_sparse_and_dense_bags_give_the_same_linear_model(options, seed):
    bags, y = sparse_planted(40, 150, seed)
    models = [
        SoftBagSVM(kernel="linear", tol=1e-7, **options).fit(some, y) for some in (bags, list(bags))
    ]
    if options.get("k") == 3:  # rounding can settle third place, and so choose a local optimum
        assert_allclose(*(model.objective_history_[-1] for model in models), rtol=0.05)
    else:
        assert_allclose(models[0].coef_, models[1].coef_, atol=5e-3 * np.abs(models[1].coef_).max())
    for model in models:
        assert_allclose(
            model.decision_function(bags), model.decision_function(list(bags)), atol=1e-9
        )


@pytest.mark.parametrize(
    "model", [SoftBagSVM(), SoftBagSVM(kernel="chi2"), ISMIL(), MILES()], ids=repr
)
def test_distances_work_on_sparse_bags(model):
    bags, y = sparse_planted(60, 60)
    found, expected = (
        clone(model).fit(some, y).decision_function(some) for some in (bags, list(bags))
    )
    assert np.corrcoef(found, expected)[0, 1] > 0.99


@pytest.mark.parametrize(
    "model", [AutoMIL(), SoftBagSVM(kernel="linear", standardize=False)], ids=repr
)
def test_a_feature_is_found_among_a_million(model, tmp_path):
    bags, y = sparse_planted(200, 2**20)
    model = again(model.fit(bags[:120], y[:120]), tmp_path)
    assert model.score(bags[120:], y[120:]) >= 0.95
    assert np.mean(np.array(model.top_instances(bags[121::2])) == 0) > 0.95


def test_fit_learns_from_rare_features_that_the_dense_view_leaves_out(rng, tmp_path):
    y = np.arange(400) % 2
    X = np.zeros((400, 3, 900))
    X[..., :100] = 3 * (rng.random((400, 3, 100)) < 0.1)
    for row in range(3):
        X[np.arange(400), row, 100 + 100 * y + rng.integers(100, size=400)] = 3
    bags = Bags(list(map(sparse.csr_array, X)))
    model = again(fastmil.fit(bags[:300], y[:300]), tmp_path)
    assert model.score(bags[300:], y[300:]) > 0.9


def counted(seed):
    bags, y = planted(40, seed=seed, shift=3)
    counts = [np.r_[np.random.default_rng(seed).integers(0, 4, len(bag) - 1), 2] for bag in bags]
    repeated = [np.repeat(bag, own, axis=0) for bag, own in zip(bags, counts, strict=True)]
    return Bags(bags, weights=counts), repeated, y


@pytest.mark.parametrize("seed", range(3))
def test_whole_number_weights_equal_repeated_rows(seed):
    weighted, repeated, y = counted(seed)
    pooler = BagPooler(["mean", "std", "min", "max", "sum", 0.3, "median", "size"])
    expected = [
        [
            *X.mean(0),
            *X.std(0),
            *X.min(0),
            *X.max(0),
            *X.sum(0),
            *np.quantile(X, 0.3, 0, method="averaged_inverted_cdf"),
            *np.median(X, 0),
            len(X),
        ]
        for X in repeated
    ]
    assert_allclose(pooler.fit_transform(weighted), expected, atol=1e-7)
    assert_allclose(pooler.fit_transform(repeated), expected, atol=1e-7)
    assert len(pooler.get_feature_names_out()) == 36
    for model in (
        SoftBagSVM("all", kernel="linear", tol=1e-9),
        SoftBagSVM("all", tol=1e-9, n_components=1000, keep_instances=True),
    ):
        found, expected = (
            clone(model).fit(b, y).decision_function(b) for b in (weighted, repeated)
        )
        assert_allclose(found, expected, atol=0.02)
    found, expected = (
        {
            describe(row): row["inner_log_loss"]
            for row in fastmil.fit(b, y, method="pooled").leaderboard_
            if "scaling" in row["params"]
        }
        for b in (weighted, repeated)
    )
    assert found == pytest.approx(expected, rel=1e-3)


def test_fit_learns_a_label_that_lies_in_the_weights_alone(rng, tmp_path):
    y, X = np.arange(80) % 2, np.eye(2) + 0.01 * rng.normal(size=(80, 2, 2))
    bags = Bags(X, weights=np.column_stack([1 + y, 2 - y]))
    model = again(fastmil.fit(bags[:60], y[:60]), tmp_path)
    assert model.score(bags[60:], y[60:]) == 1
    with pytest.raises(ValueError, match="fitted with instance weights, but these bags have none"):
        model.predict(X)


def test_an_instance_of_zero_weight_is_scored_but_never_on_top(tmp_path):
    weighted, _, y = counted(0)
    for b, bag in enumerate(weighted):
        np.save(tmp_path / f"{b}.npy", bag)
    on_disk = Bags(
        Bags.from_files([tmp_path / f"{b}.npy" for b in range(40)]), weights=weighted.weights
    )
    model = SoftBagSVM(2).fit(weighted, y)
    assert_allclose(model.decision_function(on_disk), model.decision_function(weighted))
    assert list(map(len, model.instance_scores(on_disk))) == weighted.sizes.tolist()
    assert all(
        own[top] > 0
        for own, (top,) in zip(weighted.weights, model.top_instances(on_disk), strict=True)
    )


def test_a_model_says_what_it_does_not_use():
    weighted, _, y = counted(0)
    with pytest.warns(UserWarning, match="ISMIL does not use the bags' instance weights"):
        ISMIL().fit(weighted, y)
    with pytest.warns(UserWarning, match="SoftBagSVM does not use the bags' covariates"):
        SoftBagSVM().fit(Bags(weighted, covariates=y), y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [[1, 1], [1, -1, 1]]}, r"bag 1 \(id 'b'\) has the weight -1.0 in row 1"),
        ({"weights": [1, 1, 1, np.nan, 1]}, r"bag 1 \(id 'b'\) has the weight nan"),
        ({"weights": [[0, 0], [1, 1, 1]]}, r"bag 0 \(id 'a'\) are all zero"),
        (
            {"weights": [[1, 1], [1, 1]]},
            r"bag 1 \(id 'b'\) has 3 instances, but weights of shape \(2,\)",
        ),
        ({"weights": [1, 2]}, "sample_weight"),
        ({"covariates": [[1], [2], [3]]}, "one value for each of the 2 bags"),
        ({"covariates": {"age": [1, np.inf]}}, r"'age' is infinite for bag 1 \(id 'b'\)"),
        ({"covariates": pd.DataFrame({"age": [1, 2]}, ["b", "c"])}, "lacks 'a'"),
        ({"missing": "drop"}, "must be 'error' or 'skip'"),
    ],
)
def test_bad_facts_name_the_bag(options, message):
    with pytest.raises(ValueError, match=message):
        Bags([np.ones((2, 1)), np.ones((3, 1))], ids=["a", "b"], **options)


def with_gaps(rng, dtype=np.float64):
    """Feature 0 is measured more often in class 1. No value tells anything."""
    y, X = np.arange(120) % 2, rng.normal(size=(120, 20, 3)).astype(dtype)
    X[..., 0][rng.random((120, 20)) > 0.15 + 0.6 * y[:, None]] = np.nan
    X[..., 1][rng.random((120, 20)) > 0.1] = np.nan
    return X, y


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_summaries_take_the_measured_values(rng, dtype):
    X, _ = with_gaps(rng, dtype)
    rows = BagPooler(["mean", "std", "max", "median", "observed"]).fit_transform(
        Bags(X, missing="skip")
    )
    with warnings.catch_warnings(action="ignore"):
        expected = [
            f(X.astype(float), axis=1) for f in (np.nanmean, np.nanstd, np.nanmax, np.nanmedian)
        ]
    assert np.isnan(rows).any()
    assert_allclose(rows, np.hstack([*expected, np.isfinite(X).mean(axis=1)]), atol=1e-7)


def test_how_often_a_value_is_measured_is_a_signal(rng, tmp_path):
    X, y = with_gaps(rng)
    with pytest.raises(ValueError, match=r'NaN .* give missing="skip"'):
        fastmil.fit(X, y)
    with pytest.raises(ValueError, match=r"bag 0 has NaN.*SoftBagSVM cannot skip it"):
        SoftBagSVM().fit(Bags(X, missing="skip"), y)
    model = again(fastmil.fit(X[:80], y[:80], missing="skip"), tmp_path)
    assert model.score(X[80:], y[80:]) > 0.95
    assert np.isfinite(model.instance_scores(X * np.nan)).all()
    for b, bag in enumerate(X):
        np.save(tmp_path / f"{b}.npy", bag)
    files = Bags.from_files([tmp_path / f"{b}.npy" for b in range(120)], missing="skip")
    with fastmil.memory_limit("1MB"):
        assert_allclose(model.decision_function(files), model.decision_function(X), atol=1e-4)
    X[3, 4, 2] = np.inf
    with pytest.raises(ValueError, match="bag 3 has infinity in row 4, column 2"):
        model.predict(X)


def test_covariates_add_to_the_bag(rng, tmp_path):
    X = rng.normal(size=(700, 8, 5))
    age = rng.normal(60, 10, 700)
    stage = rng.choice(["I", "II"], 700)
    marked = rng.random(700) < 0.5
    X[marked, 0, 0] += 7
    y = (age - 60) / 10 + 1.5 * (stage == "II") + 2 * marked > 1.75
    facts = pd.DataFrame({"age": np.where(rng.random(700) < 0.05, np.nan, age), "stage": stage})
    bags = Bags(X, covariates=facts)
    model = again(fastmil.fit(bags[:400], y[:400]), tmp_path)
    alone = [row["inner_score"] for row in model.leaderboard_ if row["family"] == "covariates"]
    assert 0.65 < max(alone) < 0.83
    assert model.score(bags[400:], y[400:]) > 0.9
    assert_array_equal(model.predict(Bags(X, covariates=facts.iloc[:, ::-1])), model.predict(bags))
    assert_array_equal(model.instance_scores(X), model.instance_scores(bags))
    with pytest.warns(UserWarning, match="'stage' holds 'new'"):
        assert len(model.predict(Bags(X, covariates=facts.assign(stage="new")))) == 700
    for table, message in [
        (None, "covariates 'age', 'stage', but"),
        (facts[["age"]], "lack the covariates 'stage'"),
        (facts.assign(age="old"), "'age' holds text"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(Bags(X, covariates=table))


def test_each_instance_learns_from_the_training_bags_and_passes_the_rest_on(rng, tmp_path):
    X = rng.normal(size=(6, 4, 3))
    facts = {
        "ids": list("abcdef"),
        "groups": [1, 1, 2, 2, 3, 3],
        "coords": X[..., :2],
        "weights": X[..., 0] ** 2,
        "covariates": X[:, 0],
    }
    for b, bag in enumerate(X):
        np.save(tmp_path / f"{b}.npy", bag)
    expected = PCA(2).fit(np.vstack(X[:3])).transform(np.vstack(X[3:]))
    for source in (X, Bags.from_files(sorted(tmp_path.iterdir()))):
        bags = Bags(source, **facts)
        out = EachInstance(PCA(2)).fit(bags[:3]).transform(bags[3:])
        assert_allclose(np.vstack(list(out)), expected)
        for name, values in facts.items():
            assert_array_equal(list(getattr(out, name)), values[3:])


def test_each_instance_takes_gaps_and_text(rng):
    X, y = with_gaps(rng)
    imputing = make_pipeline(EachInstance(SimpleImputer(add_indicator=True)), SoftBagSVM("all"))
    assert fastmil.evaluate(imputing, X, y, cv=3).auc > 0.95
    words = [f"word{n}" for n in range(60)]
    texts = [
        [" ".join(rng.choice(words, 4)) for _ in range(3)] + ["rude staff"] * label for label in y
    ]
    reading = make_pipeline(EachInstance(TfidfVectorizer()), SoftBagSVM(kernel="linear"))
    assert fastmil.evaluate(reading, texts, y, cv=3).accuracy > 0.95
    with pytest.raises(ValueError, match=r"are text.*EachInstance"):
        fastmil.fit(texts, y)
