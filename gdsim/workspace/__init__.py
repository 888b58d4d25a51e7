"""The user's work and all that can be done with it, with no Qt. Widgets show it and send it commands."""

from gdsim.workspace.workspace import Workspace

__all__ = ["Workspace"]
