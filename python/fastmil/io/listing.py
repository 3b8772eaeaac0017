"""Which files of a folder are bags, and what those are called."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from .._util.messages import listing, warn
from .._util.spelling import are_splits, tidy
from .formats.kinds import ANNDATA, ARRAYS, PLAIN_TABLES, TABLES, kind_of, stem_of

STRAY = 4  # arrays in folders of their own are no bags beside so many times as many tables
NO_DATA = (".", "~$", "__MACOSX", "_temporary", "_delta_log", "_spark_metadata")  # names' starts


def list_files(folder: Path, tables: Collection[Path] = ()) -> dict[str, Path]:
    """Return the arrays at any depth, or else the commonest kind of table, less these `tables`.

    A file's name is its path below the folder, without its ending. If the last parts tell the files
    apart, those alone are the names.
    """
    taken = {table.resolve() for table in tables}
    kinds = {p: kind_of(p) for p in files_below(folder) if not taken or p.resolve() not in taken}
    choices = [ARRAYS, PLAIN_TABLES, *((kind,) for kind in ANNDATA + TABLES)]
    arrays, *others = ([path for path in kinds if kinds[path] in choice] for choice in choices)
    most = max(others, key=len)
    are_apart = {path.parent for path in arrays}.isdisjoint(path.parent for path in most)
    if not (found := most if are_apart and len(most) > STRAY * len(arrays) else arrays or most):
        endings = listing([*ARRAYS, *ANNDATA, *TABLES], 20)
        raise ValueError(f"{folder} and its subfolders have no files ending in {endings}.")
    further = _in_other_formats(found, kinds)
    if all(kinds[path] in TABLES for path in (found[0], *further)):
        found = sorted(found + further)
    elif further:
        warn(
            f"Left out the files of another format than {found[0].name} ({len(further)}): "
            f"{listing([path.name for path in further])}. If they are bags, save all in one format."
        )
    # Copies of the same bags in another format are not further bags, and so must clash.
    by_path = len(set(map(stem_of, found))) < len(found) and len({p.suffix for p in found}) == 1
    files: dict[str, Path] = {}
    for path in found:
        name = path_below(folder, path) if by_path else tidy(stem_of(path))
        if (other := files.setdefault(name, path)) != path:
            raise ValueError(f"{other} and {path} would both be the bag {name!r}.")
    return files


def _in_other_formats(found: list[Path], kinds: dict[Path, str]) -> list[Path]:
    """Return the files that continue the bags' numbering. Those that repeat it are side files."""
    stems = set(map(stem_of, found))
    forms = {_without_numbers(stem) for stem in stems}
    repeats = Counter(kind for path, kind in kinds.items() if stem_of(path) in stems)
    taken = {kind for kind, count in Counter(kinds.values()).items() if 2 * repeats[kind] >= count}
    return [
        path
        for path, kind in kinds.items()
        if kind in ARRAYS + ANNDATA + TABLES
        and not (kind in taken or stem_of(path) in stems)
        and _without_numbers(stem_of(path)) in forms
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

    Numbered folders of folders, as fold1 and fold2, cannot. Beside another depth, one with a folder
    for each file cannot either, nor one of "train" and "test".
    """
    depths = list(zip(*(path.parent.relative_to(folder).parts for path in paths), strict=False))
    depths[:-1] = [names for names in depths[:-1] if len(set(map(_without_numbers, names))) > 1]
    varying = [names for names in depths if len(set(names)) > 1]
    likely = [names for names in varying if len(set(names)) < len(names) and not are_splits(names)]
    return list((likely or varying)[0]) if len(likely or varying) == 1 else None


def _without_numbers(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _visible(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith(NO_DATA)]


def _fail(error: OSError) -> None:
    raise error
