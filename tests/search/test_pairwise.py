"""Every pair of options, kinds of label, stores and kinds of bag meets in at least one fit."""

import pickle
from itertools import combinations, product

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import KFold

import fastmil
from fastmil import Bags
from samples import adds_up, times_for

N = 48
FACTORS = {
    "label": ["two", "three", "several", "number", "numbers", "survival"],
    "store": ["memory", "float16", "mapped", "files"],
    "bags": ["plain", "sparse", "gaps", "sparse gaps", "single", "large"],
    "extra": [None, "weights", "covariates", "groups", "sites", "copies", "sample_weight"],
    "method": ["auto", "soft_bag", "pooled", "ismil"],
    "effort": ["quick", "standard", "thorough"],
    "cv": [3, KFold(2, shuffle=True, random_state=0)],
    "keep_instances": [True, False],
    "time_budget": [None, 1e-4],
    "of classes": [None, "monotone", "class_weight", "scoring", "threshold"],
}


def is_possible(case):
    """Whether the manual allows it."""
    classes = case["label"] in ("two", "three", "several")
    return not (
        ("sparse" in case["bags"] and case["store"] != "memory")
        or (not classes and (case["of classes"] or case["method"] == "ismil"))
        or (case["of classes"] == "threshold" and case["label"] != "two")
        or (case["of classes"] == "monotone" and case["method"] not in ("auto", "soft_bag"))
        or (case["extra"] in ("groups", "sites") and case["cv"] != 3)
        or (not case["keep_instances"] and case["method"] == "ismil")
    )


def covering_cases():
    """From random cases, each time the one with the most pairs that have not yet met."""
    rng = np.random.default_rng(0)
    drawn = (
        {name: own[rng.integers(len(own))] for name, own in FACTORS.items()} for _ in range(5000)
    )
    cases = list(filter(is_possible, drawn))
    unmet = [set(combinations(map(str, case.items()), 2)) for case in cases]
    while any(unmet):
        best = max(range(len(cases)), key=lambda number: len(unmet[number]))
        yield cases[best]
        unmet = [pairs - unmet[best] for pairs in unmet]


CASES = list(covering_cases())


def test_the_cases_cover_the_pairs():
    met = {(case["label"], case["extra"]) for case in CASES}
    assert met == set(product(FACTORS["label"], FACTORS["extra"]))


def make_data(case, folder, change=0.0):
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    size = {"single": 1, "large": 800}.get(case["bags"], 5)
    X = rng.normal(size=(N, size, 300 if "sparse" in case["bags"] else 6)).astype("f4")
    if "sparse" in case["bags"]:
        X *= rng.random(X.shape) < 0.05
    if "gaps" in case["bags"]:
        X[::3, 0, 4] = np.nan
    code = np.arange(N) % 4
    X[:, :, 0] += 4 * (code[:, None] % 2)
    X[:, :, 1] += 4 * (code[:, None] // 2)
    X *= 1 + change
    if case["extra"] == "copies":
        X[N - 8 :] = X[:8]
    y = {
        "two": np.array(["a", "b"])[code % 2],
        "three": code.clip(0, 2),
        "several": np.column_stack([code % 2, code // 2]),
        "number": code + 0.5,
        "numbers": np.column_stack([code + 0.5, code % 2 - 0.5]),
        "survival": times_for(2.0 * code),
    }[case["label"]]
    missing = "skip" if "gaps" in case["bags"] else "error"
    if case["store"] == "files":
        for number, bag in enumerate(X):
            np.save(folder / f"{number}.npy", bag)
        bags = Bags.from_files([folder / f"{number}.npy" for number in range(N)], missing=missing)
    else:
        rows = X.reshape(N * size, -1).astype("f2" if case["store"] == "float16" else "f4")
        if case["store"] == "mapped":
            np.save(folder / "all.npy", rows)
            rows = np.load(folder / "all.npy", mmap_mode="r")
        rows = sparse.csr_array(rows) if "sparse" in case["bags"] else rows
        bags = Bags.from_offsets(rows, np.arange(N + 1) * size, missing=missing)
    extras = {
        "weights": rng.integers(3, size=(N, size)) + (np.arange(size) == 0),
        "covariates": {"age": rng.normal(size=N), "sex": rng.choice(["f", "m", None], N)},
        "groups": np.arange(N) // 2,
        "sites": np.arange(N) // 12,
    }
    return Bags(bags, **{name: own for name, own in extras.items() if name == case["extra"]}), y


@pytest.mark.filterwarnings("ignore:Some bags .* are copies", "ignore:No bag was predicted")
@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: "-".join(str(v)[:9] for v in case.values())
)
def test_a_fit_learns_scores_instances_and_is_saved(case, tmp_path):
    bags, y = make_data(case, tmp_path)
    names = ("method", "effort", "cv", "keep_instances", "time_budget")
    options = {name: case[name] for name in names}
    if name := case["of classes"]:
        values = {
            "class_weight": "balanced",
            "scoring": "roc_auc",
            "threshold": {"sensitivity": 0.8},
        }
        options[name] = values.get(name, True)
    if case["extra"] == "sample_weight":
        options["sample_weight"] = np.arange(N) % 5 / 100
    with fastmil.memory_limit("4MB" if case["store"] == "files" else None):
        model = pickle.loads(pickle.dumps(fastmil.fit(bags, y, **options)))
        with pytest.raises(ValueError, match="was trained on"):
            fastmil.evaluate(model, bags, y, cv="prefit")
        moved = make_data(case, tmp_path / "new", 1e-2)[0]
        result = fastmil.evaluate(model, moved, y, cv="prefit")
        scores = model.instance_scores(bags)
        found = adds_up(model, bags)
    assert max(result.folds.get(name, [0])[0] for name in ("auc", "spearman", "c_index")) > 0.65
    assert list(map(len, scores)) == list(map(len, found.instances)) == bags.sizes.tolist()
    assert np.isfinite(np.concatenate(scores)).all()
