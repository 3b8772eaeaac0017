"""Output files: CSV in which text stays text, and folders in which only our files are replaced.

fastmil knows its files by how they begin. One that another program has saved begins otherwise.
"""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from .._util.files import Drafts
from .._util.numbers import is_number
from .._util.types import Array

Row = list[Any]

SOFTWARE = {"Software": "fastmil"}  # the text in a PNG file
SVG_MARK = "<!-- A chart by fastmil -->\n"
HEAD_BYTES = 1024
_BEGINNINGS = {
    ".csv": rb'"bag","group","repeat","fold"(,"(site|truth|event|prediction|probability|score)'
    rb'(""|[^"])*")+(\r?\n|(,("[^"]*)?)?\Z)'  # with no column added, as far as the head goes
    rb'|"feature","mean_absolute_contribution",|"series","'
    rb'|"label","[^"]+","low","high"|"metric","study",',
    ".json": rb'\{\s+"\w+": \{\s+"value": [^,]+,\s+"low": ',
    ".html": rb"(?s).*<title>fastmil report</title>",
    ".svg": SVG_MARK.strip().encode()
    + rb'|<svg xmlns="[^"]+" viewBox="-\d+ -\d+ .* fill="#1c2430" role="img">',
    ".png": rb"(?s)\x89PNG.*tEXtSoftware\x00fastmil",
    ".geojson": rb'\{"type": "FeatureCollection", "features": \[',
}
_OUR_TILE = re.compile(rb'"tile", "color": \[[\d, ]+], "measurements": \{"(score|contribution)')


def is_ours(path: Path) -> bool:
    """Tell whether fastmil wrote this file."""
    if not path.is_file() or path.suffix not in _BEGINNINGS:
        return False
    with path.open("rb") as file:
        if not re.match(_BEGINNINGS[path.suffix], file.read(HEAD_BYTES)):
            return False
    if path.suffix != ".geojson":
        return True
    text = path.read_bytes()  # in which a program may have put annotations beside the tiles
    return 0 < len(_OUR_TILE.findall(text)) == text.count(b'"properties"')


def refuse_foreign(path: Path) -> None:
    if path.exists() and not is_ours(path):
        raise FileExistsError(
            f"{path} was not written by fastmil, and would be lost. Move it, or choose another "
            "folder."
        )


def draft_in(folder: Path, name: str, drafts: Drafts) -> Path:
    """Return a path to write to, which will become the file of this name in an output folder."""
    folder.mkdir(parents=True, exist_ok=True)
    refuse_foreign(folder / name)
    return drafts.file(folder / name)


def as_rows(columns: dict[str, Array]) -> list[Row]:
    """Return a header, and the columns' rows."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [list(columns), *map(list, rows)]


def write_csv(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, rows)


def write_rows(file: TextIO, rows: Iterable[Row]) -> None:
    """Quote text, and give it a leading apostrophe if a spreadsheet would run it."""
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([f"'{cell}" if _is_formula(cell) else cell for cell in row] for row in rows)


def as_given(cell: str) -> str:
    """Return a cell that `write_rows` wrote, without its apostrophe."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell


def _is_formula(cell: Any) -> bool:
    return isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) and not is_number(cell)


def for_json(value: Any) -> Any:
    """Turn NaN into None and keys into text, as JSON needs them."""
    if isinstance(value, dict):
        return {str(key): for_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(for_json, value))
    return None if value != value else value
