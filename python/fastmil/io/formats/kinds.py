"""The kinds of file, by their extensions."""

from pathlib import Path

PACKINGS, SPREADSHEETS = (".gz", ".zip"), (".xlsx", ".xlsm")
PARQUET, FCS, ANNDATA = (".parquet", ".pq"), (".fcs",), (".h5ad",)
PLAIN_TABLES = (".csv", ".tsv")
TABLES = (*PLAIN_TABLES, ".tab", ".txt", *SPREADSHEETS, *PARQUET, *FCS)
TORCH = (".pt", ".pth")
ARRAYS = (".h5", ".hdf5", ".npy", *TORCH)  # of one bag


def kind_of(path: Path) -> str:
    """Return the extension that chooses the reader."""
    return _unpacked(path).suffix.lower()


def stem_of(path: Path) -> str:
    """Return the file's name without its format and compression suffixes."""
    return _unpacked(path).stem


def _unpacked(path: Path) -> Path:
    inner = path.with_suffix("") if path.suffix.lower() in PACKINGS else path
    return path if inner.suffix.lower() in (*ARRAYS, *ANNDATA, *PARQUET, *FCS) else inner
