"""The README's figures are those of the benchmarks' tables."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BENCHMARKS = (ROOT / "docs" / "benchmarks.md").read_text("utf-8")


def cells(line):
    return [cell.strip() for cell in line.strip("|").split("|")]


def figure(table, row, column):
    """The numbers in one cell, as text."""
    header, _, *rows = map(
        cells, re.search(rf"<!-- {table} -->\n((?:\|.*\n)+)", BENCHMARKS)[1].splitlines()
    )
    (found,) = (own[header.index(column)] for own in rows if own[0] == row)
    return re.findall(r"\d+\.\d+", found)


def best_of_three_on_numbers():
    sets = re.findall(
        r"(?m)^\| ([a-z]\w+) \|",
        BENCHMARKS.partition("<!-- fields.numbers -->")[2].partition("<sub>")[0],
    )
    peers = "Pooled ridge", "Pooled LightGBM", "Set kernel"
    best = [max(float(figure("fields.numbers", own, peer)[0]) for peer in peers) for own in sets]
    return f"{sum(best) / len(best):.3f}"


def expected():
    """For each row of the README's table: our figures, and the peer's."""
    yield [figure("witnesses.embeddings", own, "Mean") for own in ("`fit`", "Top-k network")]
    yield [figure("search.cohorts", own, "Mean") for own in ("`fit`, standard", "Gated attention")]
    yield [
        figure("elsewhere.hospitals", own, "Mean")
        for own in ("`fit`, told only the patients", "Gated attention")
    ]
    yield [
        figure("elsewhere.distributions", own, "Mean") for own in ("`fit`", "Linear, on quantiles")
    ]
    yield [
        figure("auto.nine", "standard, accuracy", "Five"),
        figure("auto.baselines", "Normalised set kernel", "Five"),
    ]
    yield [figure("fields.numbers", "Mean", "`fit`")[:1], [best_of_three_on_numbers()]]
    yield [figure("study.survival", "Mean", own)[:1] for own in ("`fit`", "Ridge Cox on the mean")]


@pytest.mark.parametrize("row", range(7))
def test_a_row_of_the_readme_s_table(row):
    section = (ROOT / "README.md").read_text("utf-8").partition("## Accuracy and speed")[2]
    rows = re.findall(r"(?m)^\|.*", section.partition("\n## ")[0])[2:]
    found = [[re.findall(r"\d+\.\d+", cell) for cell in cells(line)[2:]] for line in rows]
    assert len(found) == 7
    assert found[row] == list(expected())[row]


@pytest.mark.parametrize("page", ["docs/benchmarks.md", "docs/papers.md", "bench/README.md"])
def test_no_table_of_benchmarks_is_empty(page):
    assert re.findall(r"<!-- (\S+) -->\n(?!\|)", (ROOT / page).read_text("utf-8")) == []
