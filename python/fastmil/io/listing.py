"""Which files of a folder are bags, and what those are called."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from .._util.messages import listing
from .._util.spelling import tidy
from .formats.kinds import ANNDATA, ARRAYS, PLAIN_TABLES, TABLES, kind_of, stem_of


def list_files(folder: Path, tables: Collection[Path] = ()) -> dict[str, Path]:
    """Return the arrays at any depth, or else the commonest kind of table, less these `tables`.

    A file's name is its path below the folder, without its ending. If no two files have the same
    last part, that alone is the name.
    """
    taken = {table.resolve() for table in tables}
    kinds = {p: kind_of(p) for p in files_below(folder) if not taken or p.resolve() not in taken}
    choices = [ARRAYS, PLAIN_TABLES, *((kind,) for kind in ANNDATA + TABLES)]
    arrays, *others = ([path for path in kinds if kinds[path] in choice] for choice in choices)
    if not (found := arrays or max(others, key=len)):
        endings = listing([*ARRAYS, *ANNDATA, *TABLES], 20)
        raise ValueError(f"{folder} and its subfolders have no files ending in {endings}.")
    # Copies of the same bags in another format are not further bags, and so must clash.
    by_path = len(set(map(stem_of, found))) < len(found) and len({p.suffix for p in found}) == 1
    files: dict[str, Path] = {}
    for path in found:
        name = path_below(folder, path) if by_path else tidy(stem_of(path))
        if (other := files.setdefault(name, path)) != path:
            raise ValueError(f"{other} and {path} would both be the bag {name!r}.")
    return files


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
    """Return the name of each file's subfolder, if all lie in subfolders of several names."""
    names = [path.parent.name for path in paths]
    return names if len(set(names)) > 1 and all(path.parent != folder for path in paths) else None


def _visible(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith((".", "__MACOSX"))]


def _fail(error: OSError) -> None:
    raise error
