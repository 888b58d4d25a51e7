"""Data for training: the built-in sets, people's own tables, and their preparation."""
