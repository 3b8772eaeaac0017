"""Output folders, in which fastmil chooses the files' names, and so replaces only its own files.

It knows those by how they begin. A file that another program has saved again begins otherwise.
"""

import re
from pathlib import Path

from .._util.files import Drafts

SOFTWARE = {"Software": "fastmil"}  # the text in a PNG file
HEAD_BYTES = 1024
_BEGINNINGS = {
    ".csv": rb'"bag","group","repeat","fold",|"feature","mean_absolute_contribution",|"series","'
    rb'|"label","[^"]+","low","high"|"metric","study",',
    ".json": rb'\{\s+"\w+": \{\s+"value": [^,]+,\s+"low": ',
    ".html": rb"(?s).*<title>fastmil report</title>",
    ".svg": rb'<svg xmlns="[^"]+" viewBox="-\d+ -\d+ .* fill="#1c2430" role="img">',
    ".png": rb"(?s)\x89PNG.*tEXtSoftware\x00fastmil",
    ".geojson": rb'\{"type": "FeatureCollection", "features": \[',
}
_OUR_TILE = re.compile(rb'"tile", "color": \[[\d, ]+], "measurements": \{"(score|contribution)')


def is_ours(path: Path) -> bool:
    """Whether fastmil wrote this file."""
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
