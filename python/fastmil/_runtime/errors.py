"""Errors that name the file."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ENDLESS, _START = re.compile(r"(\S{200})\S{100,}"), r"\1..."  # a value too long to show whole


class FileError(ValueError):
    """Its message already names the file."""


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
