"""Which data to use, and how to read and prepare it."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, WrapValidator, field_validator, model_validator

from gdsim.data.datasets import DATASETS, GENERATED
from gdsim.data.limits import MAX_PASTED, MAX_POINTS, MAX_ROWS, refuse_beyond
from gdsim.errors import InputError, unknown
from gdsim.settings import NameOrNumber, Settings, setting

Coordinate = Annotated[float, Field(ge=-1e12, le=1e12)]
Point = tuple[Coordinate, Coordinate, Annotated[int, Field(ge=0, le=9)]]
DatasetName = Literal[
    "", "blobs", "moons", "circles", "xor", "spirals", "line", "parabola", "sine", "step",
    "iris", "wine", "breast-cancer", "digits", "diabetes", "drawn",
]  # fmt: skip

READING = ("encoding", "separator", "decimal", "header", "sheet", "missing", "totals", "fill_down", "rules")
SOURCES = ("dataset", "file", "table", "points")
_OF_TABLES = ("target", "categorical", "fingerprint", *READING)
# As a `target`: the last column, whatever it holds.
LAST = -1
# The rules that detect what a table holds. A saved file names its own, and so keeps its results.
LATEST_RULES = 2
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}
_GENERATED = {"dataset": GENERATED}


def _or_last(value: Any, check: Callable[[Any], Any]) -> Any:
    return value if value == LAST else check(value)


def _marks(value: Any) -> Any:
    marks = value if isinstance(value, tuple) else (value,)
    if not all(type(mark) in (str, int, float) for mark in marks):
        raise InputError(f'should be a list of texts and numbers, such as [-999, "n.d."], not {value!r:.60}')
    return value if value == "auto" else marks


class DataSettings(Settings):
    dataset: DatasetName = ""
    file: str = ""
    table: str = ""
    points: tuple[Point, ...] = ()

    target: Annotated[NameOrNumber, WrapValidator(_or_last)] = ""
    task: Literal["auto", "classification", "regression"] = "auto"
    columns: tuple[NameOrNumber, ...] = ()
    categorical: tuple[NameOrNumber, ...] = ()
    encoding: str = "auto"
    separator: Literal["auto", ",", ";", "\t", "|", " "] = "auto"
    decimal: Literal["auto", ".", ","] = "auto"
    header: Literal["auto", "yes", "no"] = "auto"
    sheet: NameOrNumber = ""
    missing: Annotated[Any, PlainValidator(_marks)] = "auto"
    totals: Literal["auto", "yes", "no"] = "auto"
    fill_down: Literal["auto", "yes", "no"] = "auto"
    rules: Annotated[int, Field(ge=1, le=LATEST_RULES)] = LATEST_RULES
    fingerprint: str = ""
    # Whether a table of very few rows is split too. Left out, it is true if `test_fraction` is given.
    split_small: bool = False

    size: int = setting(
        1000, "Points", "How many points to generate.",
        span=(20, 100_000), log=True, when=_GENERATED, advanced=True, ge=2, le=MAX_ROWS,
    )  # fmt: skip
    noise: float = setting(
        0.1, "Noise", "The standard deviation of the scatter.",
        span=(0.01, 5), log=True, when=_GENERATED, advanced=True, ge=0, le=1e6,
    )  # fmt: skip
    data_seed: int = setting(
        0, "Data seed", "Picks the generated points and the rows held out for testing.",
        span=(0, 100), advanced=True, ge=0, lt=2**32,
    )  # fmt: skip

    test_fraction: float = setting(
        0.25, "Test share", "The share of rows held out of training.",
        span=(0, 0.9), advanced=True, ge=0, lt=1,
    )  # fmt: skip
    degree: int = setting(
        1, "Polynomial degree", "Adds products of the numeric features, up to this degree.",
        span=(1, 10), advanced=True, ge=1, le=30,
    )  # fmt: skip
    standardize: bool = setting(
        True, "Standardise", "Give numeric features and targets mean 0 and deviation 1.", advanced=True
    )

    @field_validator("dataset", mode="before")
    @classmethod
    def _known_dataset(cls, name: Any) -> Any:
        if isinstance(name, str) and name:
            name = name.lower().replace("_", "-")
            if name not in DATASETS:
                raise InputError(unknown("data set", name, DATASETS))
        return name

    @field_validator("encoding", "separator", "decimal", "header", "totals", "fill_down", mode="before")
    @classmethod
    def _other_spellings(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return _SEPARATORS.get(value.lower(), value or "auto") if isinstance(value, str) else value

    @model_validator(mode="after")
    def _complete_the_source(self) -> Self:
        refuse_beyond(MAX_POINTS, len(self.points), "drawn points")
        refuse_beyond(MAX_PASTED, len(self.table), "pasted characters", "save the table as a file")
        given = [name for name in SOURCES if getattr(self, name)]
        if self.points and self.dataset == "drawn":
            given.remove("dataset")
        if len(given) > 1:
            raise InputError(f"give only one source of data, not {' and '.join(given)}")
        filled, spelled = self.__dict__, self.model_fields_set
        if self.file or self.table:
            if "split_small" not in spelled:
                filled["split_small"] = "test_fraction" in spelled
            if "fingerprint" in spelled and "rules" not in spelled:
                filled["rules"] = 1
            if "fingerprint" in spelled and "missing" not in spelled:
                # Saved by gdsim 0.1, where no target meant the last column and no number meant a gap.
                filled.update(target=self.target or LAST, missing=())
            return self
        filled["dataset"] = self.dataset or ("drawn" if self.points else "blobs")
        dataset = DATASETS[self.dataset]
        for name in _OF_TABLES:
            if filled[name] != type(self).model_fields[name].default:
                raise InputError(f"{name}: applies only to a file or a table, not to '{self.dataset}'")
        if self.task not in ("auto", dataset.task):
            raise InputError(f"task: '{self.dataset}' is for {dataset.task}, not {self.task}")
        for name in {"size", "noise", "data_seed"} - self.model_fields_set:
            filled[name] = type(filled[name])(getattr(dataset, name))
        return self

    @property
    def likely_task(self) -> str:
        """Settles whether a target of whole numbers holds classes; "" leaves that to the numbers."""
        return ""
