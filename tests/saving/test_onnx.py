"""onnxruntime, which knows nothing of fastmil, gives an exported model's own answers."""

import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.pipeline import make_pipeline

import fastmil
from fastmil import Bags, SoftBagSVM
from fastmil.cli.main import main

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.filterwarnings("ignore::fastmil.base.ForeignBagsWarning", "ignore:No bag was"),
]
SIZES = [1, 2, 7, 50, 10_000]


def cohort(sizes, extras, seed, d=5):
    rng, n = np.random.default_rng(seed), len(sizes)
    X = [
        rng.normal(size=(size, d)).astype("f4") + rng.normal(size=d).astype("f4") / 2
        for size in sizes
    ]
    level = np.array([bag[:, 0].max() + bag[:, 1].mean() + bag[:, 2].std() for bag in X])
    for bag in X:
        bag[:, 3] = bag[:, 3] > 0  # which gives ties
        if "gaps" in extras:
            bag[rng.random(len(bag)) < 0.4, 1] = np.nan
    about = {"missing": "skip"} if "gaps" in extras else {}
    if "weights" in extras:
        about["weights"] = [np.r_[1.5, rng.integers(0, 4, size - 1)] for size in sizes]
    if "covariates" in extras:
        age, stage = np.round(rng.normal(size=n), 1), rng.choice(["I", "II", None], n)
        level += age + (stage == "II")
        about["covariates"] = {"age": np.where(np.arange(n) % 4 == 1, np.nan, age), "stage": stage}
    sites = np.arange(n) % 5 if "sites" in extras else None
    X = [np.abs(bag) for bag in X] if "counts" in extras else X
    return Bags(X, sites=sites, **about), level


def labels(task, level):
    thirds = np.digitize(level, np.quantile(level, [1 / 3, 2 / 3]))
    return {
        "two classes": np.where(level > np.median(level), "cancer", "normal"),
        "three classes": np.array(["c", "a", "b"])[thirds],
        "labels": np.column_stack([thirds == 0, thirds > 1]).astype(int),
        "number": 3 * level + 10,
        "numbers": np.column_stack([level, level**2 / 4]),
        "survival": np.rec.fromarrays([thirds != 1, np.exp(-level)], names="event,time"),
    }[task]


def check(model, bags):
    fastmil.to_onnx(model, "model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    session = onnxruntime.InferenceSession("model.onnx")
    expected = [
        getattr(model, "decision_function", model.predict)(bags),
        model.instance_scores(bags),
    ]
    expected += [model.predict_proba(bags)] if hasattr(model, "predict_proba") else []
    for b, bag in enumerate(bags):
        inputs = {"instances": bag} | (
            {"weights": bags.weights[b].astype("f4")} if bags.weights else {}
        )
        if bags.covariates is not None:
            age, stage = bags.covariates[b]
            inputs["covariate_age"] = np.float32([age])
            inputs["covariate_stage"] = np.array([stage if stage == stage else ""], object)
        for found, right in zip(session.run(None, inputs), expected, strict=True):
            assert_allclose(found, right[b], atol=0.01, rtol=1e-4)


@pytest.mark.parametrize(
    ("task", "extras", "options"),
    [
        ("two classes", "", {"threshold": 0.3}),
        ("two classes", "weights covariates sites", {"effort": "thorough"}),
        ("two classes", "gaps", {"monotone": True}),
        ("two classes", "", {"method": "ismil"}),
        ("three classes", "gaps weights", {}),
        ("labels", "counts", {"keep_instances": True}),
        ("number", "weights covariates", {}),
        ("number", "covariates", {"method": "covariates"}),
        ("numbers", "sites", {"method": "pooled"}),
        ("survival", "weights covariates", {}),
    ],
)
def test_a_model_from_fit(task, extras, options):
    bags, level = cohort(np.arange(120) % 40 + 3, extras, 0)
    check(fastmil.fit(bags, labels(task, level), **options), cohort(SIZES, extras, 1)[0])


@pytest.mark.parametrize(
    ("extras", "d", "options"),
    [
        ("weights covariates sites", 5, {}),
        ("counts", 5, {"keep_instances": True}),
        ("sites", 140, {}),
    ],
)
@pytest.mark.parametrize("task", ["two classes", "number"])
def test_every_model_that_a_search_tries(task, extras, d, options, monkeypatch):
    """A blend holds only a few. Here one of each form stands in for it in turn."""
    searches, search = [], fastmil.AutoMIL._search
    monkeypatch.setattr(
        "fastmil._search.searcher.Searcher._search",
        lambda *arguments, **more: searches.append(search(*arguments, **more)) or searches[-1],
    )
    bags, level = cohort(np.arange(90) % 60 + 20, extras, 0, d)
    model, forms = fastmil.fit(bags, labels(task, level), effort="thorough", **options), {}
    for candidate in searches[0].candidates:
        member = replace(candidate.model, view=searches[0].view)
        metrics = [getattr(part, "kernel", None) for part in (member.summary, *member.steps)]
        form = str([*map(type, (member.summary, *member.steps)), *(k.metric for k in metrics if k)])
        forms[form + str(getattr(member.summary, "statistics", ""))] = member
    for member in forms.values():
        model._model = replace(model._model, members=[member], slopes=np.ones((1, 1)), bounds=None)
        check(model, cohort(SIZES[:4], extras, 1, d)[0])
    assert len(forms) > 3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "linear", "k": 0.2},
        {"kernel": "chi2", "k": "all"},
        {"weighting": "gmm", "k": 3},
    ],
)
def test_a_soft_bag_svm(options):
    bags, level = cohort(np.arange(60) % 9 + 3, "counts", 0)
    check(
        SoftBagSVM(**options).fit(bags, labels("three classes", level)),
        cohort(SIZES, "counts", 1)[0],
    )


def test_what_cannot_be_exported_is_named():
    bags, level = cohort([6] * 40, "", 0)
    y = level > np.median(level)
    thin = [sparse.csr_array(np.pad(bag, [(0, 0), (0, 40)])) for bag in bags]
    for model, words in [
        (fastmil.fit(thin, y, effort="quick"), "sparse"),
        (SoftBagSVM(weighting=lambda X: 1 + X[:, 0] ** 2).fit(bags, y), "weighting of your own"),
        (fastmil.classic.SIL().fit(bags, y), "SIL"),
        (make_pipeline(SoftBagSVM()).fit(bags, y), "Pipeline"),
    ]:
        with pytest.raises(ValueError, match=words):
            fastmil.to_onnx(model, "model.onnx")


def test_the_commands_give_a_card_and_a_graph_that_holds_it(capsys):
    bags, level = cohort([6] * 60, "sites", 0)
    bags = Bags(bags, groups=np.arange(60) % 30)
    bags.encoder = "uni"
    fastmil.save(fastmil.fit(bags, labels("two classes", level), threshold=0.3), "model")
    assert main(["info", "model"]) == 0
    text = capsys.readouterr().out
    for words in ("60 bags, 30 patients, 5 sites", "uni", "cancer", "0.3", "not in the file"):
        assert words in text
    assert main(["export", "model", "-o", "model.onnx"]) == 0
    card = onnxruntime.InferenceSession("model.onnx").get_modelmeta().custom_metadata_map
    assert json.loads(card["classes"]) == ["cancer", "normal"]
    assert main(["export", "model", "-o", "model"]) == 1
    fastmil.save(fastmil.ISMIL().fit(bags, level > 2), "model")
    assert fastmil.base.model_card(fastmil.load("model"))["holds_training_instances"]
