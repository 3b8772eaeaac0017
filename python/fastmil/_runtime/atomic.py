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
    if target.is_dir() or not target.parent.is_dir():
        problem = "it is a folder" if target.is_dir() else f"there is no folder {target.parent}"
        raise OSError(f"Cannot write {target}: {problem}.")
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
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
