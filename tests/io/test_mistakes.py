"""A mistake in the input gives the right result or a message, and never passes in silence."""

import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import savemat

import fastmil
from inputs import (
    LABELS,
    PATIENTS,
    SLIDE_LABELS,
    SLIDES,
    X,
    as_h5py_reads,
    contents,
    fit,
    hdf5_with_type,
    labels_by_id,
    rows,
    slide_folder,
    toy_bags,
    warned,
    write,
)

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.filterwarnings("ignore"),  # the tests that need warnings record them
]


def test_data_file_in_mill_order_is_not_read_as_c45():
    path = write(  # instance, bag, label, features
        "toy.data",
        "i1,a,1,0.5,1.5,2",
        "i2,a,1,2.5,0.5,7",
        "i3,b,0,1.5,3.5,4",
        "i4,b,0,4.5,2.5,9",
    )
    right = {"a": ([[0.5, 1.5, 2], [2.5, 0.5, 7]], 1), "b": ([[1.5, 3.5, 4], [4.5, 2.5, 9]], 0)}
    assert contents(path) == right


def test_c45_file_without_instance_names_keeps_its_first_feature():
    write("toy.names", "0,1.", "bag: a,b.", "f1: continuous.", "f2: continuous.", "f3: continuous.")
    path = write("toy.data", "a,0.5,1.5,2,1.", "a,2.5,0.5,7,1.", "b,1.5,3.5,4,0.")
    right = {"a": ([[0.5, 1.5, 2], [2.5, 0.5, 7]], 1), "b": ([[1.5, 3.5, 4]], 0)}
    assert contents(path) == right


def test_pooled_network_output_is_n_instances_of_d_features():
    np.save("slide.npy", X.reshape(12, 4, 1, 1))
    assert fastmil.read("slide.npy")[0][0].shape == (12, 4)


@pytest.mark.parametrize("marker", ["[Not Available]", "[Unknown]", "None"])
def test_missing_value_marker_does_not_silently_become_a_class(marker):
    table = write("labels.csv", "slide_id,label", *rows(SLIDES, [*LABELS[:7], marker]))
    folder = slide_folder()
    warned(
        lambda: labels_by_id(folder, labels=table),
        r"without a label .1.: 'S07'|'None' is taken as a class",
    )


def test_slides_whose_patient_is_n_a_are_not_merged_into_one_patient():
    patients = ["p0", "N/A", "p2", "N/A", "p4", "p5", "p6", "p7"]
    table = write("labels.csv", "slide_id,case_id,label", *rows(SLIDES, patients, LABELS))
    folder = slide_folder()
    with pytest.raises(ValueError, match=r"line 3 has 'N/A', no id"):
        fastmil.read(folder, labels=table, merge="case_id")[0]


def test_blank_groups_are_not_silently_one_patient():
    bags, y = toy_bags(12)
    groups = ["", "", "", "", *(f"p{n}" for n in range(8))]
    warned(
        lambda: fastmil.evaluate(fastmil.SoftBagSVM(), bags, y, groups=groups, cv=2),
        r"group '' count as one",
    )


def test_patients_that_differ_only_in_letter_case_are_noticed():
    patients = ["p0", "p1", "p2", "p3", "P0", "p1", "p2", "p3"]
    table = write("labels.csv", "slide_id,patient,label", *rows(SLIDES, patients, LABELS))
    folder = slide_folder()
    assert (
        warned(
            lambda: len(set(fastmil.read(folder, labels=table, group="patient")[0].groups)),
            r"differ only in letter case",
        )
        == 4
    )


def test_label_with_a_non_breaking_space_is_not_a_third_class():
    y = ["Normal", "Tumor"] * 3 + ["Normal", "Tumor\N{NO-BREAK SPACE}"]
    with pytest.raises(ValueError, match="Spell each class one way"):
        fit(toy_bags()[0], y)


def test_labels_1_and_1_point_0_are_not_two_classes():
    grades = ["1", "2b", "1", "2b", "1.0", "2b", "1.0", "2b"]
    table = write("labels.csv", "slide_id,label", *rows(SLIDES, grades))
    folder = slide_folder()
    assert (
        warned(
            lambda: len(fit(*fastmil.read(folder, labels=table)).classes_), r"'1' and '1.0' differ"
        )
        == 2
    )


def test_split_column_is_not_taken_as_the_label():
    splits = ["train"] * 4 + ["val"] * 2 + ["test"] * 2
    table = write("parts.csv", "bag_name,split", *rows(SLIDES, splits))
    folder = slide_folder()
    assert warned(lambda: labels_by_id(folder, labels=table), r"looks like a split") is None


def test_repeating_case_id_without_group_is_noticed():
    table = write("labels.csv", "slide_id,case_id,label", *rows(SLIDES, PATIENTS, LABELS))
    folder = slide_folder()

    def groups_in_cross_validation():
        bags, y = fastmil.read(folder, labels=table)
        fastmil.evaluate(fastmil.SoftBagSVM(), bags, y, cv=2)
        return None if bags.groups is None else bags.groups.tolist()

    assert warned(groups_in_cross_validation, r"give group='case_id'") == PATIENTS


def test_rows_of_zeros_that_pad_a_3d_array_are_noticed():
    bags, y = toy_bags()
    padded, sizes = np.array(bags), [6, 3, 4, 2, 5, 3, 6, 4]
    for bag, size in zip(padded, sizes, strict=True):
        bag[size:] = 0

    def sizes_in_fit():
        fit(given := fastmil.Bags(padded), y)
        return given.sizes.tolist()

    warned(sizes_in_fit, r"If they are padding")


@pytest.mark.parametrize("name", ["Unnamed: 0", "level_1", "index", "__null_dask_index__"])
def test_row_numbers_do_not_silently_become_a_feature(name):
    ids, labels = np.repeat(SLIDES, 3), np.repeat(sorted(LABELS), 3)
    values = np.random.default_rng(0).normal(size=(2, 24)).round(3)
    path = write("toy.csv", f"bag,{name},f1,f2,label", *rows(ids, range(24), *values, labels))
    assert warned(
        lambda: fit(*fastmil.read(path)).feature_names_in_.tolist(), r"columns of row numbers"
    ) == ["f1", "f2"]


def test_label_column_of_a_frame_does_not_silently_become_a_feature():
    pandas = pytest.importorskip("pandas")
    bags, y = toy_bags()
    frame = pandas.DataFrame(np.vstack(bags)[:, :2], columns=["f1", "f2"])
    frame = frame.assign(bag=np.repeat(SLIDES, 6), label=np.repeat(y, 6))
    bags = warned(lambda: fastmil.Bags.from_frame(frame, bag="bag"), "Left out the column 'label'")
    assert bags.feature_names == ["f1", "f2"]


def test_column_that_is_constant_but_for_rounding_does_no_harm():
    (train, y), (new, new_y) = toy_bags(40), toy_bags(60, seed=1)
    assert fastmil.SoftBagSVM().fit(train, y).score(new, new_y) > 0.9
    rng = np.random.default_rng(0)
    train = [np.c_[bag, rng.choice([0.3, 0.1 + 0.2], 6)] for bag in train]
    new = [np.c_[bag, np.full(6, np.float32(0.3))] for bag in new]  # once stored as float32
    assert fastmil.SoftBagSVM().fit(train, y).score(new, new_y) > 0.9


def test_a_mark_for_a_missing_label_is_no_class():
    with pytest.raises(ValueError, match="marks a missing one"):
        fit(toy_bags(40)[0], ["a", "b", "[Not Available]", "a"] * 10)


def test_survival_array_is_not_silently_classes():
    pairs = [(n % 2 == 0, 30.5 * (n + 1)) for n in range(8)]
    y = np.array(pairs, [("event", bool), ("time", float)])
    with pytest.raises(ValueError, match=r"Use AutoMILSurvival"):
        fit(toy_bags()[0], y)


def test_groups_in_an_npz_file_are_kept():
    bags, y = toy_bags()
    np.savez("toy.npz", X=np.vstack(bags), offsets=np.arange(9) * 6, y=y, groups=PATIENTS)
    assert np.array(fastmil.read("toy.npz")[0].groups).tolist() == PATIENTS


def test_slideflow_index_files_give_the_coordinates():
    torch = pytest.importorskip("torch")
    Path("slides").mkdir()
    places = np.arange(24).reshape(12, 2) * 256
    for name in SLIDES[:2]:
        torch.save(torch.from_numpy(X), f"slides/{name}.pt")
        np.savez(f"slides/{name}.index.npz", places)

    def coordinates():
        coords = fastmil.read("slides")[0].coords
        return None if coords is None else [own.tolist() for own in coords]

    assert coordinates() == [places.tolist()] * 2


def test_mat_file_with_two_data_sets_does_not_silently_give_the_first():
    cells = np.empty((8, 2), object)
    for row, bag, label in zip(cells, *toy_bags(), strict=True):
        row[0], row[1] = bag, label
    savemat("toy.mat", {"train_bags": cells[:5], "test_bags": cells[5:]})
    warned(lambda: len(fastmil.read("toy.mat")[0]), r"'test_bags', only the first is read")


def test_hdf5_external_link_reads_as_in_h5py():
    with h5py.File("store.h5", "w") as file:
        file["data"] = X
    with h5py.File("slide.h5", "w") as file:
        file["features"] = h5py.ExternalLink("store.h5", "data")
        file["coords"] = np.arange(24).reshape(12, 2)
    right = as_h5py_reads(h5py, "slide.h5")
    assert fastmil.read("slide.h5")[0][0].tolist() == right


def test_hdf5_bfloat16_reads_as_in_h5py():
    bfloat16 = h5py.h5t.IEEE_F32LE.copy()
    bfloat16.set_fields(15, 7, 8, 0, 7)
    bfloat16.set_precision(16)
    bfloat16.set_size(2)
    path = hdf5_with_type(h5py, bfloat16)
    right = as_h5py_reads(h5py, path)
    assert fastmil.read(path)[0][0].tolist() == right


def test_hdf5_chunks_written_out_of_order_read_as_in_h5py():
    with h5py.File("slide.h5", "w", libver="latest") as file:
        data = file.create_dataset("features", X.shape, "f4", chunks=(3, 4), maxshape=(12, None))
        for start in (9, 6, 3, 0):
            data[start : start + 3] = X[start : start + 3]
            file.flush()
    assert fastmil.read("slide.h5")[0][0].tolist() == as_h5py_reads(h5py, "slide.h5")


@pytest.mark.parametrize(
    "marker", ["[Not Evaluated]", "not reported", "'--", "#VALUE!", "<NA>", "."]
)
def test_plain_marks_for_no_label_leave_the_bag_out(marker):
    table = write("labels.csv", "slide_id,label", *rows(SLIDES, [*LABELS[:7], marker]))
    with pytest.warns(UserWarning, match="without a label .*S07"):
        assert list(labels_by_id(slide_folder(), labels=table)) == SLIDES[:7]


@pytest.mark.parametrize(
    "odd", ["TUMOR", "tumor.", "\u200btumor", "**tumor**", "<b>tumor</b>&nbsp;"]
)
def test_look_alike_labels_in_a_file_are_one_class(odd):
    table = write("labels.csv", "slide_id,label", *rows(SLIDES, [*LABELS[:7], odd]))
    with pytest.warns(UserWarning, match="both read as 'tumor'"):
        assert labels_by_id(slide_folder(), labels=table) == SLIDE_LABELS


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "b", "Unknown", "a"] * 10, "Unknown.* is taken as a class"),
        (["aa", "Aa", "AA", "AA"] * 10, "look alike"),
        (["train", "test"] * 20, "look like a split"),
    ],
)
def test_doubtful_labels_in_an_array_warn(y, message):
    with pytest.warns(UserWarning, match=message):
        fit(toy_bags(40)[0], y)


@pytest.mark.parametrize("y", [["HER2+", "HER2-"], ["+", "-"], ["A", "A-"], list(range(20))])
def test_plain_labels_do_not_warn(y):
    with warnings.catch_warnings(action="error"):
        assert len(fit(toy_bags(40)[0], y * (40 // len(y))).classes_) == len(y)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (np.arange(48), "Feature 5 .* counts the rows"),
        (1 + np.arange(48) // 6, "Feature 5 .* counts the bags"),
        (np.arange(48) // 6 % 2 * 3, "Feature 5 .* repeats the label"),
    ],
)
def test_a_column_of_an_array_that_is_no_feature(column, message):
    bags, y = toy_bags()
    with pytest.raises(ValueError, match=message):
        fit(np.c_[np.vstack(bags), column].reshape(8, 6, 5), y)


def test_files_padded_with_minus_one_are_noticed():
    slide_folder()
    for name in SLIDES[:3]:
        np.load(f"slides/{name}.npy", mmap_mode="r+")[4:] = -1
    with pytest.warns(UserWarning, match="rows of -1 alone"):
        fit(*fastmil.read("slides", labels=SLIDE_LABELS))


def test_a_repeating_patient_in_a_table_of_features_is_noticed():
    path = write("toy.csv", "slide,Patient ID,f,label", *rows(SLIDES, PATIENTS, X[:8, 0], LABELS))
    with pytest.warns(UserWarning, match="group='Patient ID'"):
        fastmil.read(path)


def test_a_patient_marked_unknown_is_no_patient():
    table = write(
        "labels.csv", "slide_id,case_id,label", *rows(SLIDES, ["p", "Unknown"] * 4, LABELS)
    )
    with pytest.raises(ValueError, match="line 3 has 'Unknown', no id"):
        fastmil.read(slide_folder(), labels=table, group="case_id")


def test_other_shapes_that_networks_give():
    np.save("slide.npy", X.reshape(12, 4, 1))
    assert fastmil.read("slide.npy")[0][0].tolist() == X.tolist()
    np.save("slide.npy", X.reshape(2, 6, 2, 2))
    with pytest.raises(ValueError, match="feature maps"):
        fastmil.read("slide.npy")


def test_key_chooses_among_a_mat_file_s_data_sets():
    cells = np.empty((8, 2), object)
    for row, bag, label in zip(cells, *toy_bags(), strict=True):
        row[0], row[1] = bag, label
    savemat("toy.mat", {"train_bags": cells[:5], "test_bags": cells[5:]})
    assert len(fastmil.read("toy.mat", key="test_bags")[0]) == 3
