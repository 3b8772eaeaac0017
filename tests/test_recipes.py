"""The manual's recipes run on small tables in their makers' layouts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from downloads import bag_folder, noise, table
from inputs import write
from test_docs import RECIPES, examples, run_examples

CASES = [f"TCGA-AB-{n:04}" for n in range(20)]
SLIDES = [f"{case}-01Z-00-DX{n}.0A1B" for n in (1, 2) for case in CASES]
DEAD = np.arange(20) % 2
DAYS = np.where(DEAD, 100, 2000) + 10 * np.arange(20)


def write_clinical_tables():
    remarks = ["#Patient\tAge\tStatus\tMonths", "#STRING\tNUMBER\tSTRING\tNUMBER", "#1\t1\t1\t1"]
    status = np.where(DEAD, "1:DECEASED", "0:LIVING")
    rows = zip(CASES, 50 + np.arange(20) % 7, status, (DAYS / 30).round(2), strict=True)
    lines = ["\t".join(map(str, row)) for row in rows]
    write("data_clinical_patient.txt", *remarks, "PATIENT_ID\tAGE\tOS_STATUS\tOS_MONTHS", *lines)
    gdc = {
        "cases.case_id": [f"8f{n}-uuid" for n in range(20)],
        "cases.submitter_id": CASES,
        "demographic.days_to_death": np.where(DEAD, DAYS.astype(str), "'--"),
        "demographic.submitter_id": [f"{case}_demographic" for case in CASES],
        "demographic.vital_status": np.where(DEAD, "Dead", "Alive"),
        "diagnoses.days_to_last_follow_up": np.where(DEAD, "'--", DAYS.astype(str)),
    }
    table("clinical.tsv", pd.concat(pd.DataFrame(gdc).assign(treatment=kind) for kind in "ab"))
    task = {"case_id": CASES * 2, "slide_id": SLIDES, "TP53_mutation": np.tile(DEAD, 2)}
    task |= {f"fold_{k}": np.where(np.arange(40) % 20 // 6 == k, "test", "train") for k in (0, 1)}
    table("k=all.tsv", task)


def write_cells():
    Path("samples").mkdir()
    for n in range(20):
        events = np.c_[np.arange(30), 50 * np.exp(noise((30, 2), n) + 2 * DEAD[n])].ravel().tolist()
        with open(f"samples/d{n}.fcs", "wb") as file:
            pytest.importorskip("flowio").create_fcs(
                file, events, ["Time", "B1", "B2"], ["", "CD3", "CD8"]
            )
    table("donors.csv", {"file": [f"d{n}.fcs" for n in range(20)], "disease": DEAD})
    well = np.arange(240) // 5 % 16
    cells = {
        "Metadata_Plate": np.arange(240) // 80,
        "Metadata_Well": [f"A{n:02}" for n in well],
        "Cells_Number_Object_Number": np.arange(240) % 5,
        "Cells_Area": noise(240) + 3 * (well % 2),
        "Nuclei_Area": noise(240, 1),
    }
    pd.DataFrame(cells).to_parquet("cells.parquet")
    table(
        "platemap.csv",
        {"well_position": [f"A{n:02}" for n in range(16)], "treatment": ["DMSO", "drug"] * 8},
    )


def test_the_recipes(in_empty_folder, capsys):
    bag_folder(SLIDES, "slides")
    write_clinical_tables()
    write_cells()
    run_examples(examples(RECIPES))
    assert "AUC:               1.000" in capsys.readouterr().out
    expected = {
        "cbioportal": (40, 20),
        "gdc": (40, 20),
        "patho_bench": (12, 12),
        "painting": (48, 48),
    }
    for study, counts in expected.items():
        rows = pd.read_csv(f"{study}/predictions.csv")
        assert (len(rows), rows.group.nunique()) == counts
        metrics = json.loads(Path(study, "metrics.json").read_text())
        assert metrics.get("auc", metrics.get("c_index"))["value"] > 0.7
