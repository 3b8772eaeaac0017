"""Rates predictions of survival at given times, when some patients' fate by then is unknown.

Each patient whose fate is known stands for those like them who were censored: the weight is one
over the chance of having been watched so long (Graf and others, 1999; Uno and others, 2007). An
event is seen even if watching ends at its very time, so its chance is that of just before.
"""

import numpy as np
from scipy.integrate import trapezoid
from scipy.stats import CensoredData, ecdf

from .._util.types import Floats, Mask
from .metrics import ratio


class Censoring:
    def __init__(self, event: Mask, time: Floats) -> None:
        self.event, self.time = event, time
        # Kaplan and Meier's curve for being censored. At one time, events come first.
        watched = CensoredData(time[~event], right=np.nextafter(time[event], -np.inf))
        self._still_watched = ecdf(watched).sf.evaluate

    def weights(self, times: Floats) -> Floats:
        """Patients × times. Those who were censored by then have none."""
        known = self.event[:, None] | (self.time[:, None] > times)
        just_before = np.nextafter(self.time, -np.inf)[:, None]
        chances = self._still_watched(np.where(self.time[:, None] > times, times, just_before))
        return np.nan_to_num(ratio(known * 1.0, chances))

    def integrated_errors(self, curves: Floats, times: Floats) -> Floats:
        """Each patient's term in the integrated Brier score; NaN if none was watched so long."""
        errors = self.weights(times) * (curves - (self.time[:, None] > times)) ** 2
        span = np.ptp(times) if self.time.max() > times[-1] > 0 else np.nan
        return np.asarray(trapezoid(errors, times) / span)
