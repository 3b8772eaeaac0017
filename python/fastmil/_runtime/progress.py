"""Progress bars that stay out of logs unless asked for."""

from typing import Any

from tqdm import tqdm


class Progress(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0  # tqdm's monitor thread would outlive the call


def progress_bar(title: str, unit: str, verbose: bool | None, **options: Any) -> Progress:
    """Always, never, or for `verbose=None` on a terminal once the work has taken a while."""
    if verbose is None:
        options |= {"delay": 2.0, "leave": False}
    disable = None if verbose is None else not verbose
    return Progress(desc=title, unit=unit, disable=disable, **options)
