"""Rates predictions of survival at given times, when some patients' fate by then is unknown.

Each patient whose fate is known stands for those like them who were censored: the weight is one
over the chance of having been watched so long (Graf and others, 1999; Uno and others, 2007). An
event is seen even if watching ends at its very time, so its chance is that of just before.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import trapezoid
from scipy.stats import CensoredData, ecdf

from .._util.types import Floats, Mask

GRID_POINTS = 51


def grid_to(last: float) -> Floats:
    """Return the times over which the Brier score is integrated."""
    return np.linspace(0, last, GRID_POINTS)


def horizons_for(event: Mask, time: Floats, given: ArrayLike | None) -> tuple[float, ...]:
    """Return the times at which to rate survival: by default the events' rounded quartiles."""
    quartiles = [float(f"{q:.2g}") for q in np.quantile(time[event], [0.25, 0.5, 0.75])]
    horizons = np.unique(np.asarray(quartiles if given is None else given, float))
    inside = (time[event].min() <= horizons) & (horizons < time.max())
    if given is not None and not inside.all():
        raise ValueError(
            f"times= must lie from the first event, at {time[event].min():g}, to before the end of "
            f"the follow-up, at {time.max():g}. One is {horizons[~inside][0]:g}."
        )
    return tuple(horizons[inside].tolist())


class Censoring:
    def __init__(self, event: Mask, time: Floats) -> None:
        self.event, self.time = event, time
        # Kaplan and Meier's curve for being censored. At one time, events come first.
        watched = CensoredData(time[~event], right=np.nextafter(time[event], -np.inf))
        self._still_watched = ecdf(watched).sf.evaluate

    def weights(self, times: Floats) -> Floats:
        """Return patients × times. Those who were censored by then have no weight."""
        later = self.time[:, None] > times
        just_before = np.nextafter(self.time, -np.inf)[:, None]
        chances = self._still_watched(np.where(later, times, just_before))
        return np.asarray((self.event[:, None] | later) / np.where(chances > 0, chances, np.inf))

    def integrated_errors(self, curves: Floats, times: Floats) -> Floats:
        """Return each patient's term in the Brier score; NaN if none was watched so long."""
        errors = self.weights(times) * (curves - (self.time[:, None] > times)) ** 2
        span = np.ptp(times) if self.time.max() > times[-1] > 0 else np.nan
        return np.asarray(trapezoid(errors, times) / span)
