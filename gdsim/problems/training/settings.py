"""The description of a training problem."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, field_validator, model_validator

from gdsim.errors import InputError, Progress, no_progress, unknown
from gdsim.problems.training.datasets import DATASETS, GENERATED
from gdsim.problems.training.limits import MAX_PASTED, MAX_POINTS, MAX_ROWS, MAX_WEIGHTS, refuse_beyond
from gdsim.settings import Settings, setting

if TYPE_CHECKING:
    from gdsim.problems.training.training import Training


def _name_or_number(value: Any) -> str | int:
    if isinstance(value, str) or (type(value) is int and value >= 1):
        return value
    raise InputError(f"should be a name or a number from 1, not {value!r:.60}")


Choice = Annotated[str | int, PlainValidator(_name_or_number)]
Coordinate = Annotated[float, Field(ge=-1e12, le=1e12)]
Point = tuple[Coordinate, Coordinate, Annotated[int, Field(ge=0, le=9)]]
DatasetName = Literal[
    "", "blobs", "moons", "circles", "xor", "spirals", "line", "parabola", "sine", "step",
    "iris", "wine", "breast-cancer", "digits", "diabetes", "drawn",
]  # fmt: skip

READING = ("encoding", "separator", "decimal", "header", "sheet")
SOURCES = ("dataset", "file", "table", "points")
_OF_TABLES = ("target", "categorical", "fingerprint", *READING)
_OF_THE_SOURCE = (*SOURCES, *_OF_TABLES, "task", "columns", "size", "noise", "data_seed")
PREPARATION = (*_OF_THE_SOURCE, "degree", "standardize", "test_fraction")
_OF_THE_WEIGHTS = ("model", "hidden", "bias", "init", "degree", "dataset", "file", "table", "target", "task",
                   "columns", "categorical")  # fmt: skip
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}
_GENERATED = {"dataset": GENERATED}
_NETWORK = {"model": ("mlp",)}


class TrainingSettings(Settings):
    kind: Literal["training"] = "training"

    dataset: DatasetName = ""
    file: str = ""
    table: str = ""
    points: tuple[Point, ...] = ()

    target: Choice = ""
    task: Literal["auto", "classification", "regression"] = "auto"
    columns: tuple[Choice, ...] = ()
    categorical: tuple[Choice, ...] = ()
    encoding: str = "auto"
    separator: Literal["auto", ",", ";", "\t", "|", " "] = "auto"
    decimal: Literal["auto", ".", ","] = "auto"
    header: Literal["auto", "yes", "no"] = "auto"
    sheet: Choice = ""
    fingerprint: str = ""

    size: int = setting(
        1000, "Points", "How many points to generate.",
        span=(20, 100_000), log=True, when=_GENERATED, ge=2, le=MAX_ROWS,
    )  # fmt: skip
    noise: float = setting(
        0.1, "Noise", "The standard deviation of the scatter.",
        span=(0.01, 5), log=True, when=_GENERATED, ge=0, le=1e6,
    )  # fmt: skip
    data_seed: int = setting(
        0, "Data seed", "Picks the generated points and the rows held out for testing.",
        span=(0, 100), advanced=True, ge=0, lt=2**32,
    )  # fmt: skip

    # Only a table's model stays "auto", as its task is unknown until it is read.
    model: Literal["auto", "linear", "logistic", "mlp"] = setting(
        "auto", "Model", "Linear regression, logistic regression (softmax for 3+ classes) or a network."
    )
    hidden: tuple[Annotated[int, Field(ge=1, le=MAX_WEIGHTS)], ...] = setting(
        (100,), "Hidden layers", "The units in each hidden layer, such as 16, 16.",
        when=_NETWORK, max_length=100,
    )  # fmt: skip
    activation: Literal["relu", "tanh", "sigmoid"] = setting(
        "relu", "Activation", "The bend in each hidden unit.", when=_NETWORK
    )
    batch_size: int = setting(
        50, "Batch size", "Rows behind each gradient; 0 uses them all.", span=(0, 512), ge=0
    )
    test_fraction: float = setting(
        0.25, "Test share", "The share of rows held out of training.", span=(0, 0.9), ge=0, lt=1
    )
    bias: bool = setting(True, "Biases", "Give every unit a constant term.", advanced=True)
    init: Literal["auto", "zeros", "he", "glorot", "normal"] = setting(
        "auto", "First weights", "Auto is zeros without hidden layers, He with ReLU, otherwise Glorot.",
        advanced=True,
    )  # fmt: skip
    l1: float = setting(
        0.0, "L1 penalty", "Adds this times Σ|w| to the loss; biases are exempt.",
        span=(1e-6, 1), log=True, advanced=True, ge=0,
    )  # fmt: skip
    l2: float = setting(
        0.0, "L2 penalty", "Adds half this times Σw² to the loss; biases are exempt.",
        span=(1e-6, 1), log=True, advanced=True, ge=0,
    )  # fmt: skip
    degree: int = setting(
        1, "Polynomial degree", "Adds products of the numeric features, up to this degree.",
        span=(1, 10), advanced=True, ge=1, le=30,
    )  # fmt: skip
    standardize: bool = setting(
        True, "Standardise", "Give numeric features and targets mean 0 and deviation 1.", advanced=True
    )
    reduction: Literal["mean", "sum"] = setting(
        "mean", "Batch gradient", "The mean or the sum over the batch. The loss shown is always the mean.",
        advanced=True,
    )  # fmt: skip
    # The first weights themselves, in place of `init`.
    start: tuple[float, ...] = ()

    @field_validator("dataset", mode="before")
    @classmethod
    def _known_dataset(cls, name: Any) -> Any:
        if isinstance(name, str) and name:
            name = name.lower().replace("_", "-")
            if name not in DATASETS:
                raise InputError(unknown("data set", name, DATASETS))
        return name

    @field_validator("encoding", "separator", "decimal", "header", mode="before")
    @classmethod
    def _other_spellings(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return _SEPARATORS.get(value.lower(), value or "auto") if isinstance(value, str) else value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        refuse_beyond(MAX_POINTS, len(self.points), "drawn points")
        refuse_beyond(MAX_PASTED, len(self.table), "pasted characters", "save the table as a file")
        given = [name for name in SOURCES if getattr(self, name)]
        if self.points and self.dataset == "drawn":
            given.remove("dataset")
        if len(given) > 1:
            raise InputError(f"give only one source of data, not {' and '.join(given)}")
        filled = self.__dict__
        if "hidden" in self.model_fields_set and "model" not in self.model_fields_set:
            filled["model"] = "mlp"
        if self.file or self.table:
            if self.task != "auto":
                self.model_for(self.task)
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
        filled["model"] = dataset.model if self.model == "auto" else self.model_for(dataset.task)
        return self

    def model_for(self, task: str) -> str:
        """The model to build, once the task is known."""
        plain = "linear" if task == "regression" else "logistic"
        if self.model not in ("auto", "mlp", plain):
            raise InputError(f"model: '{self.model}' does not suit a {task} task; use '{plain}' or 'mlp'")
        return plain if self.model == "auto" else self.model

    def replace(self, **changes: Any) -> Self:
        """A validated copy. A chosen `start` is dropped along with the weights it was chosen for."""
        if any(changes[name] != getattr(self, name) for name in changes.keys() & _OF_THE_WEIGHTS):
            changes = {"start": ()} | changes
        return super().replace(**changes)

    def with_source(self, **source: Any) -> Self:
        """These settings on other data, without what belonged to the old data and with a model that fits."""
        # What an example weakens on purpose, such as raw features, must not follow onto other data.
        dropped = {*PREPARATION, "model", "start", "bias", "init", "reduction"}
        kept = {name: value for name, value in self if name not in dropped} | {"model": "auto"}
        if source.get("dataset") == "drawn" or source.get("points"):
            # Every new point would reshuffle the split under the mouse.
            kept["test_fraction"] = 0.0
        return self.parse(kept | source)

    def build(self, seed: int = 0, progress: Progress = no_progress) -> "Training":
        """Load and prepare the data, and set up the model. `seed` picks first weights and minibatches."""
        from gdsim.problems.training.loading import load
        from gdsim.problems.training.training import Training

        return Training(self, load(self, progress), seed)
