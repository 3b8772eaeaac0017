"""`Bags`, the one way in for data, and the stores that keep their instances."""

from .bags import Bags

__all__ = ["Bags"]
