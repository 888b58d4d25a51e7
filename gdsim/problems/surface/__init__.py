"""Surfaces: formulas in one or two variables, built in or typed."""

from gdsim.problems.surface.catalogue import catalogue
from gdsim.problems.surface.settings import SurfaceSettings
from gdsim.problems.surface.surface import Surface

__all__ = ["Surface", "SurfaceSettings", "catalogue"]
