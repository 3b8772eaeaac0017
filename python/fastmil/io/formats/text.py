"""Opens a table or another text file, whatever it is packed in."""

import csv
import gzip
import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..._util.memory import check_growth, check_zip
from ..._util.messages import listing, warn
from ..._util.optional import need
from ..options import ReadOptions
from .kinds import SPREADSHEETS


@dataclass(frozen=True)
class Dialect:
    """What the user has said about a text file."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    header: int | None = None  # its line, or 0 for none
    # Of several tables, `sep` and `decimal` may be meant for one, and settle only what is in doubt.
    one_of_several: bool = False

    @classmethod
    def of(cls, options: ReadOptions) -> "Dialect":
        return cls(options.sep, options.decimal, options.encoding, options.header)

    def open(self, path: Path) -> IO[str]:
        suffix = path.suffix.lower()
        if suffix in SPREADSHEETS:
            return _sheet_as_text(path)
        if suffix == ".zip":
            return io.TextIOWrapper(_only_member(path), self.encoding)
        if suffix == ".gz":
            unpacked_size(path)
            return io.TextIOWrapper(gzip.open(path), self.encoding)
        return path.open(encoding=self.encoding)


def unpacked_size(path: Path) -> int:
    """Return the bytes of text in a file. A .gz file does not know them, and is read through."""
    size = path.stat().st_size
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            while file.read(1 << 24):
                check_growth(file.tell(), size, "it unpacks to over")
            return file.tell()
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    return size


def _only_member(path: Path) -> IO[bytes]:
    check_zip(path)
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.startswith("__MACOSX/") and n[-1] != "/"]
        if len(names) != 1:
            raise ValueError(f"a .zip must hold one file, but this has {listing(names) or 'none'}.")
        return archive.open(names[0])


def _sheet_as_text(path: Path) -> IO[str]:
    """Return the first sheet as tab-separated lines, so that it is read as other tables are."""
    check_zip(path)
    openpyxl = need("openpyxl", "Reading .xlsx files")
    text = io.StringIO()
    with path.open("rb") as file:
        sheet, *others = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        sheet.reset_dimensions()  # or one far cell would pad every row
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        for row in sheet.iter_rows(values_only=True):
            writer.writerow(row)
            check_growth(text.tell(), path.stat().st_size, "its cells take over")
        if unread := [
            other.title
            for other in others
            if any(map(any, other.iter_rows(1, 9, values_only=True)))
        ]:
            warn(f"Of {path.name}, only the sheet {sheet.title!r} is read, not {listing(unread)}.")
    text.seek(0)
    return text
