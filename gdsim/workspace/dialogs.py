"""The questions that a workspace can put to the user. The window answers them with dialogs."""

from pathlib import Path
from typing import Protocol

TABLE_NAMES = "*.csv *.tsv *.txt *.data *.dat *.xlsx *.xls *.ods *.arff *.libsvm *.svm *.svmlight"
TABLES = f"Tables ({TABLE_NAMES});;All files (*)"


class Dialogs(Protocol):
    def ask(self, question: str, *answers: str) -> str:
        """One of `answers`. The first is the default, and Escape gives "Cancel"."""

    def pick(self, title: str, filters: str, suggestion: str = "") -> Path | None:
        """A file to open or, given a suggested name, one to write."""
