"""A model tells which new bags are unlike its training bags, and stops at wholly foreign ones."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastmil
from fastmil import BagPooler, Bags, EachInstance
from fastmil.base import ForeignBagsWarning
from fastmil.cli.main import main

RNG = np.random.default_rng(0)
MIXING = RNG.normal(size=(4, 48))
X = (RNG.normal(size=(600, 1, 4)) + RNG.normal(size=(600, 12, 4))) @ MIXING
X += RNG.normal(size=X.shape)
Y = X[:, :, 0].mean(axis=1) > 0


@pytest.fixture(scope="module")
def model():
    return fastmil.fit(X[:300], Y[:300], effort="quick")


def test_p_values_of_like_bags_are_uniform_or_larger():
    orders = [np.random.default_rng(seed).permutation(600).reshape(2, -1) for seed in range(8)]
    p = np.array([fastmil.fit(X[a], Y[a], effort="quick").familiarity(X[b]) for a, b in orders])
    assert np.mean(p < 0.05) <= 0.07
    assert 0.3 < np.mean(p < 0.5) < 0.56


def test_one_bag_of_noise_among_good_ones_is_flagged_and_stops_nothing(model):
    bags = [*X[300:500], X.std(axis=(0, 1)) * RNG.normal(size=(12, 48))]
    p = model.familiarity(bags)
    assert p[-1] == p.min() < 0.005
    model.predict(bags)
    with pytest.warns(ForeignBagsWarning):
        model.predict(bags[-1:])


def test_the_commands_stop_at_permuted_features_unless_told(model, in_empty_folder, capsys):
    fastmil.save(model, "model")
    for name, features in {"same": X[300:340], "permuted": X[300:340, :, ::-1]}.items():
        np.savez(name, X=features.reshape(-1, 48), offsets=np.arange(41) * 12, y=Y[300:340])
    assert main(["predict", "model", "same.npz", "-o", "p.csv"]) == 0
    written = pd.read_csv("p.csv").familiarity
    np.testing.assert_allclose(written, model.familiarity(X[300:340]), atol=1e-6)
    for command in ("predict", "test"):
        assert main([command, "model", "permuted.npz", "-o", "out"]) == 1
        assert "--allow-foreign" in capsys.readouterr().err
    with pytest.warns(ForeignBagsWarning):
        model.predict(X[300:340, :, ::-1])
    assert main(["test", "model", "permuted.npz", "--allow-foreign", "-o", "out"]) == 0


def test_a_breast_model_knows_other_hospitals_from_other_organs(data_folder):
    breast, lung, kidney = (
        fastmil.read(data_folder / "slides" / f"tcga_{name}.npz")
        for name in ("brca", "nsclc", "rcc")
    )
    sites = np.load(data_folder / "slides" / "tcga_brca.npz")["site"]
    seen, bags = np.isin(sites, np.unique(sites)[::2]), Bags(breast[0], sites=sites)
    model = fastmil.fit(bags[seen], breast[1][seen], effort="quick")
    assert np.mean(model.familiarity(bags[~seen]) < 0.05) <= 0.08
    assert np.mean(np.r_[model.familiarity(lung[0]), model.familiarity(kidney[0])] < 0.05) > 0.4


def test_names_and_explanations_pass_through_a_pipeline():
    texts = [["fine room", "rude staff" if n % 2 else "fine staff"] for n in range(30)]
    pipeline = make_pipeline(EachInstance(CountVectorizer()), fastmil.SoftBagSVM(kernel="linear"))
    found = fastmil.explain(pipeline.fit(texts, np.arange(30) % 2), texts)
    assert found.feature_names == ["fine", "room", "rude", "staff"]
    sums = found.base + found.features.sum(axis=1)
    np.testing.assert_allclose(sums, pipeline.decision_function(texts), atol=1e-4)
    assert repr(found) == "Explanation(30 bags, 60 instances, 4 features)"
    steps = make_pipeline(EachInstance(StandardScaler()), EachInstance(PCA(1)), BagPooler("mean"))
    steps.fit(Bags(X[:9, :, :2], feature_names=["CD3", "CD4"]))
    assert steps[:1].get_feature_names_out().tolist() == ["CD3", "CD4"]
    assert steps.get_feature_names_out().tolist() == ["mean(pca0)"]


def test_tensors_may_be_bfloat16_and_need_a_gradient():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(X[:3]).bfloat16().requires_grad_()
    for bags in (Bags(tensor), Bags(list(tensor))):
        np.testing.assert_array_equal(bags[1], tensor[1].detach().float().numpy())


@pytest.mark.parametrize("factor", [0, 10, 1000])
def test_one_wild_training_bag_hides_no_foreign_ones(factor):
    model = fastmil.fit([factor * X[0], *X[1:100]], Y[:100], effort="quick")
    permuted = X[300:340, :, ::-1]
    assert np.mean(model.familiarity(permuted) < 0.05) > 0.9
    with pytest.warns(ForeignBagsWarning):
        model.predict(permuted)


def test_a_covariate_in_another_unit_is_foreign():
    years = np.linspace(30, 80, 100)
    model = fastmil.fit(Bags(X[:100], covariates={"age": years}), Y[:100], effort="quick")
    model.predict(Bags(X[100:200], covariates={"age": np.r_[5000, years[1:]]}))
    with pytest.warns(ForeignBagsWarning, match="'age' lies far"):
        model.predict(Bags(X[100:200], covariates={"age": 365 * years}))
