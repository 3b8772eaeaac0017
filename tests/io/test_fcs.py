"""FCS files as cytometers write them, byte by byte."""

import struct

import numpy as np
import pytest

import fastmil

EVENTS = np.array([[10, 20], [30, 40], [50, 60]], "<f4")


def fcs(data, names=("A", "B"), bits=32, late=0, **keywords):
    words = {"BEGINDATA": 1024, "ENDDATA": 1023 + len(data) + late, "BYTEORD": "1,2,3,4"}
    words |= {"DATATYPE": "F", "MODE": "L", "NEXTDATA": 0, "PAR": len(names)}
    words |= dict.fromkeys(["BEGINANALYSIS", "ENDANALYSIS"], 0)
    words["TOT"] = 8 * len(data) // (bits * len(names))
    for n, name in enumerate(names, 1):
        words |= {f"P{n}N": name, f"P{n}B": bits, f"P{n}E": "0,0", f"P{n}R": 1024}
    text = "|" + "".join(f"${key}|{value}|" for key, value in (words | keywords).items())
    offsets = "".join(f"{n:8}" for n in (58, 57 + len(text), 1024, words["ENDDATA"], 0, 0))
    return f"FCS3.1    {offsets}{text}".ljust(1024).encode() + data


CASES = {
    "an end one byte late": (fcs(EVENTS.tobytes(), late=1), EVENTS),
    "room after the events": (fcs(EVENTS.tobytes() + bytes(16), TOT=3), EVENTS),
    "a second data set": (fcs(EVENTS.tobytes(), NEXTDATA=2048).ljust(2048) + fcs(b""), EVENTS),
    "big-endian": (fcs(EVENTS.astype(">f4").tobytes(), BYTEORD="4,3,2,1"), EVENTS),
    "a MACSQuant's time": (fcs(EVENTS.tobytes(), ("HDR-T", "B")), EVENTS[:, 1:]),
    "24 bits": (fcs(bytes([1, 0, 0, 2, 0, 0]), bits=24, DATATYPE="I"), [[1, 2]]),
    "a type for each channel": (fcs(struct.pack("<fI", 1.5, 700), P2DATATYPE="I"), [[1.5, 700]]),
    "gain only if linear": (
        fcs(struct.pack("<2H", 512, 512), bits=16, DATATYPE="I", P1E="4,1", P1G=2, P2G=2),
        [[100, 256]],
    ),
    "spillover": (
        fcs((EVENTS @ [[1, 0.5], [0.1, 1]]).astype("<f4").tobytes(), SPILLOVER="2,A,B,1,.5,.1,1"),
        EVENTS,
    ),
    "compensated before": (
        fcs(EVENTS.tobytes(), ("Comp-A", "Comp-B"), SPILLOVER="2,A,B,1,.5,.1,1"),
        EVENTS,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_events_are_read(case, tmp_path):
    content, events = CASES[case]
    (tmp_path / "a.fcs").write_bytes(content)
    np.testing.assert_allclose(fastmil.read(tmp_path / "a.fcs")[0][0], events, rtol=1e-6)


def test_an_empty_gate_is_skipped_and_a_cut_file_refused(tmp_path):
    (tmp_path / "a.fcs").write_bytes(fcs(EVENTS.tobytes()))
    (tmp_path / "b.fcs").write_bytes(fcs(b""))
    with pytest.warns(UserWarning, match="Empty files"):
        assert fastmil.read(tmp_path, skip_unmatched=True)[0].ids.tolist() == ["a"]
    (tmp_path / "b.fcs").write_bytes(fcs(EVENTS.tobytes(), TOT=4))
    with pytest.raises(ValueError, match=r"b\.fcs: it has been cut short"):
        fastmil.read(tmp_path)
