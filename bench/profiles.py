"""What limits the main fits."""

import cProfile
import pstats
import re
from collections import Counter
from pathlib import Path

from common import header, load, main, row, timed
from fastmil import ISMIL, AutoMIL, Bags, SoftBagSVM
from slides import make_cohort


def _largest_costs(profile: cProfile.Profile) -> list[str]:
    """The share of the C++ core, and the three functions that take most time themselves."""
    seconds: Counter[str] = Counter()
    for (file, _, name), (_, _, own, *_) in pstats.Stats(profile).stats.items():
        native = re.search(r"fastmil\._core\.(\w+)", name)
        seconds[f"_core.{native[1]}" if native else f"{Path(file).stem}.{name}"] += own
    core = sum(time for name, time in seconds.items() if name.startswith("_core."))
    top = (f"`{name}` {time / seconds.total():.0%}" for name, time in seconds.most_common(3))
    return [f"{core / seconds.total():.0%}", ", ".join(top)]


def fits() -> None:
    """One thread, under cProfile, which slows the Python part"""
    header("Model", "Data", "Seconds", "In C++", "Largest costs")
    X, y, _ = make_cohort(200, 1000, 256)
    data = {name: load(name) for name in ("elephant", "musk2", "corel2000")}
    data["200 × 1,000 × 256"] = Bags(X), y
    models = {
        "Linear `SoftBagSVM`": (SoftBagSVM(kernel="linear"), ["musk2", "200 × 1,000 × 256"]),
        "`SoftBagSVM`": (SoftBagSVM(), ["musk2", "200 × 1,000 × 256"]),
        "`ISMIL`": (ISMIL(), ["corel2000", "200 × 1,000 × 256"]),
        "`fastmil.fit`": (AutoMIL(), ["elephant", "corel2000", "200 × 1,000 × 256"]),
    }
    for label, (model, names) in models.items():
        for name in names:
            model.set_params(n_jobs=1)
            seconds, _ = timed(lambda m=model, n=name: m.fit(*data[n]), 3)
            with cProfile.Profile() as profile:
                model.fit(*data[name])
            row(label, name, f"{seconds:.2g}", *_largest_costs(profile))


if __name__ == "__main__":
    main(__doc__, fits)
