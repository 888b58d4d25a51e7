"""The window and the exports: the only part of gdsim that uses Qt."""
