"""Which files of a folder are bags."""

from pathlib import Path

from .._formats.kinds import ANNDATA, ARRAYS, PLAIN_TABLES, TABLES, kind_of, stem_of
from .._util.messages import listing
from .._util.spelling import tidy


def list_files(folder: Path, tables: list[Path]) -> dict[str, Path]:
    """By name: those in the folder, or else in its subfolders, less the `tables` of labels."""
    inside = _entries(folder, tables)
    found = _bag_files(inside)
    if not (found and kind_of(found[0]) in ARRAYS + PLAIN_TABLES):  # they may be notes
        below = [path for own in inside if own.is_dir() for path in _entries(own, tables)]
        found = max(found, _bag_files(below), key=len)
    if not found:
        endings = listing([*ARRAYS, *ANNDATA, *TABLES], 20)
        raise ValueError(f"{folder} and its subfolders have no files ending in {endings}.")
    # Each class may number its files from the start. Copies in another format are not classes.
    repeated = len(set(map(stem_of, found))) < len({(stem_of(p), p.parent) for p in found})
    qualified = repeated and len({path.suffix for path in found}) == 1
    files: dict[str, Path] = {}
    for path in found:
        name = tidy(f"{path.parent.name}/{stem_of(path)}" if qualified else stem_of(path))
        if (other := files.setdefault(name, path)) != path:
            raise ValueError(f"{other} and {path} would both be the bag {stem_of(path)!r}.")
    return files


def _bag_files(paths: list[Path]) -> list[Path]:
    """The arrays, or if there are none the commonest kind of table."""
    kinds = {path: kind_of(path) for path in paths if not path.is_dir()}
    choices = [PLAIN_TABLES, *((kind,) for kind in ANNDATA + TABLES)]
    arrays, *tables = ([p for p in kinds if kinds[p] in own] for own in (ARRAYS, *choices))
    return arrays or max(tables, key=len)


def _entries(folder: Path, tables: list[Path]) -> list[Path]:
    paths = [
        path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "__MACOSX"))
    ]
    taken = {table.resolve() for table in tables}
    return [path for path in paths if not taken or path.resolve() not in taken]
