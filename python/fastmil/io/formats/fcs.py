"""A cytometer's FCS files. FlowIO reads their keywords, and numpy the events."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ..._util.messages import ignoring, listing
from ..._util.optional import need
from ..._util.types import Array, Floats

TIME_CHANNEL = re.compile(r"time([\W_].*)?|hdr-t", re.IGNORECASE)
Keywords = dict[str, str]  # in lower case, and without the dollar sign


def read_fcs(path: Path) -> pd.DataFrame:
    """Return the first data set's events, on a linear scale and compensated, without their time.

    A channel goes by its marker, if the file names one that no other channel has.
    """
    with path.open("rb") as file, ignoring():
        parsed = need("flowio", "Reading .fcs files").FlowData(
            file, only_text=True, nextdata_offset=0
        )
    words: Keywords = {key: value.strip() for key, value in parsed.text.items()}
    words["byteord"] = words["byteord"].replace(" ", "")
    numbers = range(1, int(words["par"]) + 1)
    start = parsed.header["data_start"] or int(words.get("begindata", 0))
    end = parsed.header["data_stop"] or int(words.get("enddata", 0))
    events = _events(path, start, end, words)
    channels = [words[f"p{n}n"] for n in numbers]
    _compensate(events, channels, words.get("spillover") or words.get("spill") or "0")
    markers = [words.get(f"p{n}s", "") for n in numbers]
    names = [
        m if m and markers.count(m) == 1 else c for m, c in zip(markers, channels, strict=True)
    ]
    kept = [
        not any(map(TIME_CHANNEL.fullmatch, pair)) for pair in zip(channels, markers, strict=True)
    ]
    return pd.DataFrame(events, columns=names).loc[:, kept]


def _events(path: Path, start: int, end: int, words: Keywords) -> Floats:
    numbers = range(1, int(words["par"]) + 1)
    bits = [words[f"p{n}b"] for n in numbers]
    if words["datatype"].upper() == "A" or not set(bits) <= {"8", "16", "24", "32", "64"}:
        raise ValueError(f"its values are text or have {listing(sorted(set(bits)))} bits.")
    borders = np.cumsum([0, *(int(width) // 8 for width in bits)])
    count = int(words.get("tot", (end + 1 - start) // borders[-1]))
    overruns = 0 < end < start + (count - 1) * borders[-1]  # many files are a byte off
    if overruns or start + count * borders[-1] > path.stat().st_size:
        raise ValueError(f"it has been cut short, and lacks some of its {count:,} events.")
    stored = np.fromfile(path, np.uint8, count * borders[-1], offset=start).reshape(
        count, borders[-1]
    )
    events = np.empty((count, len(numbers)), np.float32)
    for n in numbers:
        events[:, n - 1] = _channel(stored[:, borders[n - 1] : borders[n]], words, f"p{n}")
    return events


def _channel(stored: Array, words: Keywords, prefix: str) -> Floats:
    """Decode one channel's bytes. A gain applies only to a linear one."""
    if words["byteord"] not in ("1,2,3,4", "4,3,2,1", "1,2", "2,1"):
        raise ValueError(f"its byte order, {words['byteord']}, is not known.")
    stored = stored if words["byteord"].startswith("1") else stored[:, ::-1]
    gain = float(words.get(f"{prefix}g") or 1) or 1
    if words.get(f"{prefix}datatype", words["datatype"]).upper() != "I":
        return np.asarray(np.ascontiguousarray(stored).view(f"<f{stored.shape[1]}")[:, 0] / gain)
    limit = float(words[f"{prefix}r"])
    values = stored @ 256.0 ** np.arange(stored.shape[1]) % 2 ** np.ceil(np.log2(limit))
    decades, lowest = map(float, words.get(f"{prefix}e", "0,0").split(","))
    return np.asarray(
        (lowest or 1) * 10 ** (decades * values / limit) if decades else values / gain
    )


def _compensate(events: Floats, channels: list[str], spillover: str) -> None:
    """Undo the spillover. A program that has done so renames the channels, as to Comp-FL1."""
    count, *cells = (cell.strip() for cell in spillover.rstrip(", ").split(","))
    names, shares = cells[: int(count)], cells[int(count) :]
    names = [channels[int(n) - 1] if n.isdecimal() and n not in channels else n for n in names]
    if set(names).isdisjoint(channels) or not np.array(shares, float).any():
        return
    if absent := [name for name in names if name not in channels]:
        raise ValueError(
            f"its spillover matrix needs the channels {listing(absent)}. Export it with all its "
            "channels, or compensated."
        )
    places = list(map(channels.index, names))
    matrix = np.array(shares, float).reshape(len(names), len(names))
    events[:, places] = np.linalg.solve(matrix.T, events[:, places].T).T
