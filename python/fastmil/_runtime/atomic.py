"""Files that appear whole or not at all."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block ends well."""
    target = Path(path).expanduser()
    _check_place(target)
    if target.exists() and not target.is_file():  # a pipe or a device
        yield target
        return
    target = target.resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        draft.touch()
        if target.exists():  # a private file stays private
            draft.chmod(target.stat().st_mode | stat.S_IRUSR | stat.S_IWUSR)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    try:
        yield draft
        with draft.open("rb+") as file:  # Windows syncs only what is open for writing
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: str | os.PathLike[str], *, folder: bool = False) -> None:
    """Fail now if a file, or a folder that may have to be made, could not be written later."""
    target = Path(path).expanduser()
    if folder:
        place = next(p for p in (target, *target.parents) if p.exists())
        if not place.is_dir():
            raise OSError(f"Cannot write into {target}: {place} is not a folder.")
    else:
        _check_place(target)
        place = target if target.exists() and not target.is_file() else target.resolve().parent
    if not os.access(place, os.W_OK):
        raise PermissionError(f"Cannot write {target}: {place} is read-only.")


def _check_place(target: Path) -> None:
    if target.is_dir():
        raise OSError(f"Cannot write {target}: it is a folder.")
    if not target.parent.is_dir():
        raise OSError(f"Cannot write {target}: there is no folder {target.parent}.")
