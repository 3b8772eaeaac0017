"""Where a fit spends its time. Needs Linux's perf."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import fastmil
from common import header, load, main, row, timed
from slides import make_cohort
from tasks import COHORTS, stored

# A pattern for the file names of each part.
PARTS = {
    "The C++ core": r"_core\.",
    "BLAS and LAPACK": "blas|lapack",
    "numpy's loops": "_multiarray",
    "The interpreter": r"^(lib)?python",
}


def _shares(work: Callable[[], Any]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        samples = f"{folder}/perf.data"
        record = ["perf", "record", "-q", "-p", str(os.getpid()), "-o", samples]
        with subprocess.Popen(record) as perf:
            time.sleep(1)  # until it listens
            timed(work, runs=3)
            perf.send_signal(signal.SIGINT)
        report = ["perf", "report", "-i", samples, "--sort", "dso", "--stdio"]
        found = re.findall(r"([\d.]+)%\s+(\S+)", subprocess.check_output(report, text=True))
    return [
        sum(float(share) for share, name in found if re.search(pattern, name))
        for pattern in PARTS.values()
    ]


def fits() -> None:
    """Percent of the time of `fastmil.fit`, on one thread"""
    header("", *PARTS)
    data = {name: stored(*COHORTS[name])[:2] for name in ("BRCA", "NSCLC", "RCC")}
    data["elephant"] = load("elephant")
    data["200 × 1,000 × 256"] = make_cohort(200, 1000, 256)[:2]
    for name, (bags, y) in data.items():
        row(name, *_shares(partial(fastmil.fit, bags, y, n_jobs=1)))


if __name__ == "__main__":
    main(__doc__, fits)
