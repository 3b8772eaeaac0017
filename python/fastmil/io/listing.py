"""Which files of a folder are bags, and what those are called."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from .._util.messages import listing
from .._util.spelling import are_splits, tidy
from .formats.kinds import ANNDATA, ARRAYS, PLAIN_TABLES, TABLES, kind_of, stem_of


def list_files(folder: Path, tables: Collection[Path] = ()) -> dict[str, Path]:
    """Return the arrays at any depth, or else the commonest kind of table, less these `tables`.

    A file's name is its path below the folder, without its ending. If the last parts tell the files
    apart, those alone are the names.
    """
    taken = {table.resolve() for table in tables}
    kinds = {p: kind_of(p) for p in files_below(folder) if not taken or p.resolve() not in taken}
    choices = [ARRAYS, PLAIN_TABLES, *((kind,) for kind in ANNDATA + TABLES)]
    arrays, *others = ([path for path in kinds if kinds[path] in choice] for choice in choices)
    if not (found := arrays or max(others, key=len)):
        endings = listing([*ARRAYS, *ANNDATA, *TABLES], 20)
        raise ValueError(f"{folder} and its subfolders have no files ending in {endings}.")
    if others_like := _in_other_formats(found, kinds):
        if not all(kinds[path] in TABLES for path in (found[0], *others_like)):
            raise ValueError(
                f"{found[0]} and {others_like[0]} both look like bags, but differ in their format. "
                "Save all bags in one, or move the others out of the folder."
            )
        found = sorted(found + others_like)
    stems = set(map(stem_of, found))
    is_shared = len(stems) < len(found) or (len(found) == 1 and stem_of(found[0]).isalpha())
    # Copies of the same bags in another format are not further bags, and so must clash.
    by_path = is_shared and len({path.suffix for path in found}) == 1
    files: dict[str, Path] = {}
    for path in found:
        name = path_below(folder, path) if by_path else tidy(stem_of(path))
        if (other := files.setdefault(name, path)) != path:
            raise ValueError(f"{other} and {path} would both be the bag {name!r}.")
    return files


def _in_other_formats(found: list[Path], kinds: dict[Path, str]) -> list[Path]:
    """Return the files that continue the bags' numbering. Those that repeat it are side files."""
    stems = set(map(stem_of, found))
    forms = {re.sub(r"\d+", "0", stem) for stem in stems}
    taken = {kind for path, kind in kinds.items() if stem_of(path) in stems}
    return [
        path
        for path, kind in kinds.items()
        if kind in ARRAYS + ANNDATA + TABLES
        and kind not in taken
        and re.sub(r"\d+", "0", stem_of(path)) in forms
    ]


def files_below(folder: Path) -> list[Path]:
    """Return the files at any depth, but for hidden ones. Linked folders are entered once."""
    paths, entered = [], set()
    for place, folders, names in os.walk(folder, onerror=_fail, followlinks=True):
        entered.add(os.path.realpath(place))
        new = (name for name in folders if os.path.realpath(Path(place, name)) not in entered)
        folders[:] = _visible(new)
        paths += [Path(place, name) for name in _visible(names)]
    return sorted(paths)


def path_below(folder: Path, path: Path) -> str:
    return tidy((path.parent.relative_to(folder) / stem_of(path)).as_posix())


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sort so that part.2 comes before part.10."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def classes_of(folder: Path, paths: Collection[Path]) -> list[str] | None:
    """Return the name of each file's subfolder, at the one depth that can hold the classes.

    Beside another depth, one with a folder for each file cannot, nor one of "train" and "test".
    """
    depths = zip(*(path.parent.relative_to(folder).parts for path in paths), strict=False)
    varying = [names for names in depths if len(set(names)) > 1]
    likely = [names for names in varying if len(set(names)) < len(names) and not are_splits(names)]
    return list((likely or varying)[0]) if len(likely or varying) == 1 else None


def _visible(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith((".", "__MACOSX"))]


def _fail(error: OSError) -> None:
    raise error
