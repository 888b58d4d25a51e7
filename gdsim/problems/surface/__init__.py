"""Surfaces: formulas in one or two variables, built in or typed."""

from gdsim.problems.surface.catalogue import catalogue
from gdsim.problems.surface.settings import MAX_COORDINATE, SurfaceSettings
from gdsim.problems.surface.surface import Surface

__all__ = ["MAX_COORDINATE", "Surface", "SurfaceSettings", "catalogue"]
