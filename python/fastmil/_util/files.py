"""Files that appear whole or not at all, and errors that name their file."""

import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

_ENDLESS, _START = re.compile(r"(\S{200})\S{100,}"), r"\1..."  # a value too long to show whole


class FileError(ValueError):
    """An error whose message already names the file."""


@contextmanager
def naming(path: Path, kind: str) -> Iterator[None]:
    """Put the file's name before what goes wrong. Parsers raise errors of every type."""
    try:
        yield
    except (FileError, ImportError, Warning):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise type(error)(error.errno, os.strerror(error.errno or 2), str(path)) from None
    except UnicodeError as error:
        raise FileError(
            f"{path} is not text in the expected encoding ({error}). Save it as UTF-8, or give "
            "its encoding, such as encoding='utf-16' or encoding='cp1252'."
        ) from None
    except ValueError as error:
        raise FileError(f"{path}: {_ENDLESS.sub(_START, str(error))}") from error
    except Exception as error:
        raise FileError(
            f"{path} cannot be read as {kind}: {error or type(error).__name__}"
        ) from error


class Drafts:
    """Files that take their places together when a `with` block ends well, and else not at all."""

    def __init__(self) -> None:
        self._drafts: dict[Path, Path | None] = {}  # by their targets. None removes a file

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        drafts = list(filter(None, self._drafts.values()))
        try:
            if error_type is None:
                for draft in drafts:
                    with draft.open("rb+") as file:  # Windows syncs only what is open for writing
                        os.fsync(file.fileno())
                self._swap()
        finally:
            for draft in drafts:
                draft.unlink(missing_ok=True)

    def file(self, path: str | os.PathLike[str]) -> Path:
        """Return a path to write to, which will take the place of `path`."""
        target = Path(path).expanduser()
        _check_place(target)
        if target.exists() and not target.is_file():  # a pipe or a device
            return target
        target = target.resolve()
        draft = self._drafts[target] = _name_beside(target)
        try:
            draft.touch()
            if target.exists():  # a private file stays private
                draft.chmod(target.stat().st_mode | stat.S_IRUSR | stat.S_IWUSR)
        except OSError as error:
            raise type(error)(error.errno, error.strerror, str(path)) from None
        return draft

    def remove(self, path: Path) -> None:
        """Have a file removed when the others appear, unless one of those replaces it."""
        self._drafts.setdefault(path.parent.resolve() / path.name, None)

    def _swap(self) -> None:
        """Move all old files away before any new one appears, and move them back on an error."""
        alone = len(self._drafts) == 1 and all(self._drafts.values())  # one rename does it
        old = {} if alone else {p: _name_beside(p) for p in self._drafts if p.exists()}
        moves = [*old.items(), *((draft, p) for p, draft in self._drafts.items() if draft)]
        try:
            for source, target in moves:
                source.replace(target)
        except BaseException:
            for source, target in reversed([] if alone else moves):
                if target.exists() and not source.exists():
                    target.replace(source)
            raise
        for path in old.values():
            path.unlink()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block ends well."""
    with Drafts() as drafts:
        yield drafts.file(path)


def _name_beside(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(6)}{path.suffix}")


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
