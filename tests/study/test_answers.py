"""Inputs that invite a confident wrong answer, or a crash."""

import io
import pickle
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold
from sklearn.pipeline import make_pipeline

import fastmil
from fastmil import Bags
from fastmil._bags.derived import with_columns
from fastmil.cli.main import main
from inputs import warned
from oracles import sksurv
from samples import times_for

rng = np.random.default_rng


def fit(bags, y, **options):
    return fastmil.fit(bags, y, n_jobs=1, **options)


COPIES = "are copies of others"


def witnesses(seed, n, lift, share=0.5):
    r = rng(seed)
    X, y = r.normal(size=(n, 8, 10)), (r.random(n) < share).astype(int)
    X[:, 0, 0] += lift * y
    return X, y


def covered(intervals, y):
    return ((intervals[:, 0] <= y) & (y <= intervals[:, 1])).mean()


def hidden_maximum(n=1400):
    """A standardised maximum along a random direction."""
    r = rng(0)
    X, v = r.normal(size=(n, 20, 40)), r.normal(size=40)
    f = (X @ v).max(axis=1)
    return r, X, (f - f.mean()) / f.std()


# Copies of a bag fall on both sides of the inner folds.


def test_oversampled_minority_keeps_its_sensitivity():
    X, y = witnesses(0, 1300, 3, share=0.2)
    positives = np.flatnonzero(y[:300])
    chosen = np.r_[:300, rng(0).choice(positives, 300 - 2 * len(positives))]
    model = warned(lambda: fit(X[chosen], y[chosen], threshold={"sensitivity": 0.9}), COPIES)
    assert model.predict(X[300:])[y[300:] == 1].mean() > 0.7


@pytest.mark.parametrize("cv", [5, KFold(4)])
def test_duplicated_bags_keep_interval_coverage(cv):
    r = rng(0)
    X = r.normal(size=(1150, 6, 8))
    y = X[:, :, 0].max(axis=1) + 0.5 * r.normal(size=1150)
    twice = np.tile(np.arange(150), 2)
    model = warned(lambda: fit(X[twice], y[twice], cv=cv), COPIES)
    assert covered(model.predict_interval(X[150:]), y[150:]) > 0.8


@pytest.mark.parametrize("cv", [4, KFold(4), np.arange(200) % 3])
def test_evaluate_keeps_copies_in_one_fold_and_warns_once(cv):
    X, y = witnesses(0, 100, 0)
    X, y = np.r_[X, X[:, ::-1]], np.r_[y, y]  # a copy's instances may be in another order
    model = fastmil.AutoMIL(effort="quick", class_weight="balanced")
    with pytest.warns(UserWarning, match=COPIES) as caught:
        result = fastmil.evaluate(model, X, y, cv=cv)
    assert len(caught) == 1
    assert np.array_equal(*np.split(result.predictions["fold"], 2))
    assert result.metrics["auc"]["value"] < 0.65


def test_bags_that_are_equal_by_chance_are_no_copies():
    X = rng(0).integers(2, size=(300, 1, 6))
    y = X[:, 0, 0] ^ X[:, 0, 1]
    assert fastmil.evaluate(fastmil.AutoMIL(effort="quick"), X, y, cv=2).accuracy == 1


# Held-out scores of sites are pooled, each with the opposite of its site's level.


def test_regression_with_sites_as_groups_is_not_constant():
    r = rng(0)
    X, site = r.normal(size=(1300, 6, 8)), np.arange(1300) % 2
    f = X[:, :, 0].max(axis=1)
    y = f / f.std() + 2 * site + 0.3 * r.normal(size=1300)
    assert fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.4
    assert fit(X[:300], y[:300], groups=site[:300]).score(X[300:], y[300:]) > 0.35


@pytest.mark.parametrize("lift", [0, 1.5])
def test_leave_site_out_auc_agrees_with_the_folds(lift):
    r = rng(0)
    site = np.arange(600) % 3
    y = (r.random(600) < np.array([0.15, 0.5, 0.85])[site]).astype(int)
    X = r.normal(size=(600, 6, 8))
    X[:, 0, 0] += lift * y
    model = make_pipeline(fastmil.BagPooler("max"), LogisticRegression())
    result = fastmil.evaluate(model, X, y, cv=site)
    assert result.metrics["auc"]["value"] == pytest.approx(result.auc, abs=0.03)


def test_leaving_one_bag_out_does_not_turn_a_guess_upside_down():
    X, y = witnesses(0, 40, 0)
    model = make_pipeline(fastmil.BagPooler("mean"), LogisticRegression(C=1e-3))
    assert fastmil.evaluate(model, X, y, cv=LeaveOneOut()).metrics["auc"]["value"] > 0.25


# Covariates.


@pytest.mark.parametrize("levels", [("01", "02", "9x"), ("true", "false", "unsure")])
def test_command_line_keeps_a_category_that_spells_a_number(levels, tmp_path, capsys):
    y = np.arange(160) % 2
    table = pd.DataFrame(rng(0).normal(size=(160, 3)), columns=list("abc"))
    table = table.assign(bag=[f"b{i}" for i in range(160)], label=y)
    table["site"] = np.array(levels)[np.r_[[2] * 6, y[6:]]]
    whole, part, model = (str(tmp_path / name) for name in ("all.csv", "new.csv", "m.fastmil"))
    table.to_csv(whole, index=False)
    table[6:].to_csv(part, index=False)  # the same bags, less those of the third level
    assert not main(["fit", whole, "--covariates", "site", "-o", model, "--jobs", "1"])
    answers = []
    for path in (whole, part):
        capsys.readouterr()
        assert not main(["predict", model, path])
        answers.append(pd.read_csv(io.StringIO(capsys.readouterr().out)).prediction[-154:])
    assert (answers[0].to_numpy() == answers[1].to_numpy()).mean() == 1


def by_age():
    r = rng(0)
    age = r.uniform(30, 80, 700).round(1)
    return r.normal(size=(700, 6, 5)), age, (age > 55).astype(int)


@pytest.mark.parametrize("form", ["one_NA", "stacked_with_text", "dates", "dates_as_text"])
def test_a_numeric_covariate_does_not_become_categories(form):
    X, age, y = by_age()
    facts = {
        "one_NA": {"age": ["NA", *age[1:]]},
        "stacked_with_text": np.column_stack([age, rng(1).choice(["m", "f"], 700)]),
        "dates": pd.DataFrame({"born": pd.to_datetime(age * 365, unit="D")}),
        "dates_as_text": {"born": pd.to_datetime(age * 365, unit="D").strftime("%Y-%m-%d")},
    }[form]
    bags = Bags(X, covariates=facts)
    assert fit(bags[:300], y[:300], effort="quick").score(bags[300:], y[300:]) > 0.9


def test_a_stray_word_among_numbers_is_named():
    X, age, _ = by_age()
    with pytest.raises(ValueError, match="bag 699 has '>89'"):
        Bags(X, covariates={"age": [*age[1:], ">89"]})


def test_unseen_categories_draw_a_warning():
    X, _, y = by_age()
    sex = np.array(["Female", "Male"])[y]
    model = fit(Bags(X[:300], covariates={"sex": sex[:300]}), y[:300], effort="quick")
    new = Bags(X[300:], covariates={"sex": np.char.lower(sex[300:])})
    assert (model.predict(new) == y[300:]).all()  # letter case makes no new category
    new = Bags(X[300:], covariates={"sex": sex[300:].astype("U1")})
    warned(lambda: model.predict(new), "'sex' holds '[FM]'")


# Intervals of metrics.


def test_interval_of_a_perfect_sensitivity_on_ten_positives_has_a_width():
    X, y = witnesses(0, 600, 8)
    model = fit(X[:200], y[:200], effort="quick")
    test = 200 + np.r_[np.flatnonzero(y[200:])[:10], np.flatnonzero(1 - y[200:])[:100]]
    found = fastmil.evaluate(model, X[test], y[test], cv="prefit").metrics["sensitivity"]
    assert found["value"] == 1
    assert found["low"] == pytest.approx(binomtest(10, 10).proportion_ci().low)


def test_compare_of_equal_predictions_finds_no_difference():
    X, y = witnesses(0, 200, 3, share=0.25)
    y = np.array(["normal", "cancer"])[y]
    a, b = (
        fastmil.evaluate(fastmil.AutoMIL(effort="quick", pos_label=label), X, y, cv=3)
        for label in ("cancer", "normal")
    )
    assert (a.predictions["prediction"] == b.predictions["prediction"]).all()
    difference = warned(lambda: a.compare(b), "positive class is cancer in one result")
    assert difference["sensitivity"]["value"] == 0


# Survival.


def test_survival_curves_with_tied_times():
    r = rng(0)
    X = r.normal(size=(1600, 6, 5))
    year = np.ceil(r.exponential(np.exp(1.27 - X[:, :, 0].max(axis=1))))
    y = np.rec.fromarrays([year <= 3, year.clip(0, 3)], names="event,time")
    curves = fit(X[:600], y[:600]).predict_survival_function(X[600:], [1, 2, 3])
    truth = [(year[600:] > t).mean() for t in (1, 2, 3)]
    assert curves.mean(axis=0) == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("form", ["integer_fields", "time_first", "objects", "frame"])
def test_event_and_time_are_taken_for_survival(form):
    r = rng(0)
    X = r.normal(size=(200, 6, 5))
    days = np.ceil(r.exponential(300 * np.exp(-X[:, :, 0].max(axis=1)))).astype(int)
    frame = pd.DataFrame({"event": (days < 150).astype(int), "time": days.clip(0, 150)})
    y = {
        "integer_fields": frame.to_records(index=False),
        "time_first": frame.set_axis(["a", "b"], axis=1)[["b", "a"]].to_records(index=False),
        "objects": frame.astype(object).to_records(index=False),
        "frame": frame,
    }[form]
    model = fit(X, y, effort="quick")
    assert isinstance(model, fastmil.AutoMILSurvival)
    assert model.score(X, y) > 0.6


def test_evaluate_does_not_invert_a_model_that_predicts_a_time():
    X = rng(0).normal(size=(90, 5, 3))
    y = times_for(3 * X[:, :, 0].mean(axis=1))
    model = make_pipeline(fastmil.BagPooler("mean"), sksurv("linear_model").IPCRidge())
    assert fastmil.evaluate(model, X, y, cv=3).c_index > 0.6


def test_kaplan_meier_curves_count_patients_and_are_steps(tmp_path):
    X = rng(0).normal(size=(3000, 2, 3))
    y, patients = times_for(X[:, 0, 0]), np.arange(3000) // 2
    model = fit(X[:100] + 0.01, y[:100], effort="quick")
    result = fastmil.evaluate(model, X, y[patients], groups=patients, cv="prefit")
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert sum(map(int, re.findall(r"events in (\d+)", page))) == 1500
    for line in re.findall(r'<polyline fill="none" points="(.*?)"', page):
        steps = np.diff([list(map(float, point.split(","))) for point in line.split()], axis=0)
        assert not steps.all(axis=1).any()


# Weights of bags.


def test_sample_weights_that_sum_to_one():
    r, X, f = hidden_maximum()
    y = f + 0.1 * r.normal(size=len(X))
    ones, shares = (
        fit(X[:300], y[:300], sample_weight=np.full(300, w)).score(X[300:], y[300:])
        for w in (1, 1 / 300)
    )
    assert shares == pytest.approx(ones, abs=1e-3)


# Sparse bags.


def test_one_nan_does_not_make_sparse_bags_dense():
    values = np.ones(10_000, "f4")
    values[3] = np.nan
    parts = values, rng(0).integers(0, 10_000, 10_000), np.arange(0, 10_001, 10)
    X = sparse.csr_array(parts, shape=(1000, 10_000))

    def work():
        bags = Bags.from_offsets(X, np.arange(0, 1001, 5), missing="skip")
        model = fit(bags, np.arange(200) % 2, effort="quick", class_weight="balanced")
        assert np.isfinite(model.decision_function(bags)).all()

    tracemalloc.start()
    try:
        work()
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
    assert megabytes < 100
    with pytest.raises(ValueError, match="bag 0 has NaN"):
        Bags.from_offsets(X, np.arange(0, 1001, 5))


# A crash.


def test_monotone_with_covariates_and_a_spent_time_budget():
    X, y = witnesses(0, 100, 3)
    bags = Bags(X, covariates={"age": rng(1).normal(size=100)})
    assert len(fit(bags, y, monotone=True, time_budget=1e-4).instance_scores(bags)) == 100


# Smaller ones.


def test_each_instance_takes_weight_zero_as_absent():
    from sklearn.preprocessing import StandardScaler

    X = rng(0).normal(size=(50, 7, 4))
    X[:, 6] = 1e6  # padding
    bags = Bags(X, weights=np.tile([1, 1, 1, 1, 1, 1, 0], (50, 1)))
    scaled = fastmil.EachInstance(StandardScaler()).fit_transform(bags)
    assert np.vstack([bag[:6] for bag in scaled]).std() == pytest.approx(1, abs=0.05)


def test_a_model_without_instances_names_no_patient(tmp_path):
    X, y = witnesses(0, 60, 3)
    bags = Bags(X, covariates={"code": [f"PATIENT{i}" for i in range(60)], "lab": y + X[:, 0, 1]})
    model = warned(lambda: fit(bags, y, keep_instances=False), "60 are too rare")
    fastmil.save(model, tmp_path / "m.fastmil")
    assert (tmp_path / "m.fastmil").read_bytes().count(b"PATIENT") == 0


def test_a_model_without_instances_holds_no_time(tmp_path):
    X = rng(0).normal(size=(200, 4, 3))
    y = times_for(X[:, :, 0].max(axis=1))
    private, whole = (fit(X, y, keep_instances=keep, method="cox") for keep in (False, True))
    assert not any(time.tobytes() in pickle.dumps(private) for time in y["time"])
    times = np.quantile(y["time"], [0.2, 0.5, 0.8])
    curves = [model.predict_survival_function(X, times).mean(axis=0) for model in (private, whole)]
    assert curves[0] == pytest.approx(curves[1], abs=0.03)


@pytest.mark.parametrize("store", ["memory", "sparse", "files", "columns"])
def test_a_pickled_slice_holds_only_its_own_bags(store, tmp_path):
    X = rng(0).normal(size=(200, 30, 20)) * (rng(1).random((200, 30, 20)) < 0.1)
    bags = Bags(list(map(sparse.csr_array, X)) if store == "sparse" else X)
    if store == "files":
        for number, bag in enumerate(X):
            np.save(tmp_path / f"{number}.npy", bag)
        bags = Bags.from_files(tmp_path / f"{number}.npy" for number in range(200))
    if store == "columns":
        bags = with_columns(bags, np.arange(20))
    few = pickle.dumps(bags[[7, 3, 7]])
    assert len(few) < len(pickle.dumps(bags)) / 20
    assert np.array_equal(list(pickle.loads(few)), X[[7, 3, 7]])


def test_a_pickled_result_holds_no_instance_but_its_baselines():
    X, y = witnesses(0, 60, 3)
    result = fastmil.evaluate(fastmil.SoftBagSVM(), X, y, cv=2)
    data = pickle.dumps(result)
    assert X[0, 0].tobytes() not in data
    assert X[0].mean(axis=0)[:1].tobytes() not in data
    assert pickle.loads(data).baselines["mean"].metrics == result.baselines["mean"].metrics


def test_a_failed_refit_leaves_the_old_model():
    X, y = witnesses(0, 60, 3)
    model = fastmil.AutoMIL(effort="quick").fit(X, y)
    before = model.decision_function(X)
    with pytest.raises(ValueError, match="covariates"):
        model.set_params(method="covariates").fit(np.tile(X, 2), y)
    assert (model.decision_function(X) == before).all()


def test_missing_skip_at_fit_reaches_bags_in_files(tmp_path):
    X, y = witnesses(0, 20, 3)
    X[:, 1, 1] = np.nan
    paths = [tmp_path / f"{number}.npy" for number in range(20)]
    for path, bag in zip(paths, X, strict=True):
        np.save(path, bag)
    assert len(fit(Bags.from_files(paths), y, missing="skip", effort="quick").classes_) == 2


def test_repeated_folds_do_not_make_fifteen_bags_enough_for_99_percent():
    X = rng(0).normal(size=(15, 8, 5))
    folds = RepeatedKFold(n_splits=3, n_repeats=10, random_state=0)
    model = fit(X, X[:, :, 0].max(axis=1), cv=folds, effort="quick")
    with pytest.raises(ValueError, match="training bags"):
        model.predict_interval(X[:1], 0.99)


def test_thorough_effort_on_wide_sparse_bags():
    r, y = rng(0), np.arange(80) % 2
    bags = []
    for label in y:
        bag = sparse.random(12, 600, density=0.02, random_state=r, format="lil")
        for row in range(6 * label):
            bag[row, r.integers(500, 600, 3)] = 0.3
        bags.append(sparse.csr_array(bag))
    assert fit(bags, y, effort="thorough").score(bags, y) > 0.8


def test_an_underscore_is_no_part_of_a_number(tmp_path):
    labels = ["3_4", "4_3", "3_4", "4_3", "34"]
    rows = [f"b{b},{label},{b + i / 3}" for b, label in enumerate(labels) for i in range(2)]
    (tmp_path / "t.csv").write_text("\n".join(["bag,label,area", *rows]))
    assert fastmil.read(tmp_path / "t.csv")[1].tolist() == labels


# The report.


def test_noise_bags_with_a_telling_covariate_do_not_beat_the_baseline():
    r = rng(0)
    age, X = r.normal(size=400), r.normal(size=(400, 5, 200))
    y = np.rec.fromarrays([r.random(400) < 0.5, r.exponential(np.exp(-age))], names="event,time")
    result = fastmil.evaluate(fastmil.AutoMILSurvival(), Bags(X, covariates={"age": age}), y, cv=5)
    for name in ("mean", "covariates"):
        assert result.compare(result.baselines[name])["c_index"]["low"] < 0.02


def test_a_baseline_on_the_size_finds_a_label_that_rests_on_it():
    y = np.arange(80) % 2
    bags = [rng(b).normal(size=(5 + b % 3 + 4 * label, 3)) for b, label in enumerate(y)]
    baselines = fastmil.evaluate(fastmil.SoftBagSVM("all"), bags, y, cv=3).baselines
    assert list(baselines) == ["mean", "size"]
    assert baselines["size"].auc == 1
    assert baselines["mean"].auc < 0.7


def test_the_report_names_one_class_throughout(tmp_path):
    X, y = witnesses(0, 60, 5)
    result = fastmil.evaluate(fastmil.SoftBagSVM(), X, np.array(["normal", "cancer"])[y], cv=2)
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert set(re.findall(r"(?:evidence for|positive class is) (\w+)", page)) == {"cancer"}


def test_a_heat_map_starts_at_the_corner_of_its_first_tile():
    axes = fastmil.plot.heatmap(np.arange(4.0), [[0, 0], [256, 0], [0, 256], [256, 256]])
    assert sorted(axes.dataLim.intervalx) == [0, 512]


def test_copies_of_float16_bags_are_found_in_any_order_of_their_instances():
    X, y = rng(0).normal(size=(30, 50, 8)).astype("f2"), np.arange(30) % 2
    with pytest.warns(UserWarning, match=r"Some bags \(30\) are copies"):
        fastmil.evaluate(fastmil.SoftBagSVM(), np.r_[X, X[:, ::-1]], np.r_[y, y], cv=2)
