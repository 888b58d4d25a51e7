"""The settings of the model, and of how it is trained on the data."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gdsim.data.datasets import DATASETS
from gdsim.data.limits import MAX_WEIGHTS
from gdsim.data.settings import DataSettings
from gdsim.errors import InputError
from gdsim.problems.base import ProblemSettings
from gdsim.problems.training.network import ACTIVATIONS
from gdsim.settings import setting

_NETWORK = {"model": ("mlp",)}


class ModelSettings(DataSettings, ProblemSettings):
    kind: Literal["training"] = "training"
    # Only a table's model stays "auto", as its task is unknown until it is read.
    model: Literal["auto", "linear", "logistic", "mlp"] = setting(
        "auto", "Model", "Linear regression, logistic regression (softmax for 3+ classes) or a network."
    )
    hidden: tuple[Annotated[int, Field(ge=1, le=MAX_WEIGHTS)], ...] = setting(
        (100,), "Hidden layers", "The units in each hidden layer, such as 16, 16.",
        when=_NETWORK, max_length=100,
    )  # fmt: skip
    activation: Literal[*ACTIVATIONS] = setting(  # type: ignore[valid-type]
        "relu", "Activation", "The bend in each hidden unit.", when=_NETWORK, advanced=True
    )
    batch_size: int = setting(
        50, "Batch size", "Rows behind each gradient; 0 uses them all.", span=(0, 512), ge=0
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
    reduction: Literal["mean", "sum"] = setting(
        "mean", "Batch gradient", "The mean or the sum over the batch. The loss shown is always the mean.",
        advanced=True,
    )  # fmt: skip
    # The first weights themselves, in place of `init`.
    start: tuple[float, ...] = ()

    @model_validator(mode="after")
    def _complete_the_model(self) -> Self:
        filled = self.__dict__
        if "hidden" in self.model_fields_set and "model" not in self.model_fields_set:
            filled["model"] = "mlp"
        if dataset := DATASETS.get(self.dataset):
            filled["model"] = dataset.model if self.model == "auto" else self.model_for(dataset.task)
        elif self.task != "auto":
            self.model_for(self.task)
        return self

    @property
    def likely_task(self) -> str:
        return {"linear": "regression", "logistic": "classification"}.get(self.model, "")

    def model_for(self, task: str) -> str:
        """The model to build, once the task is known."""
        plain = "linear" if task == "regression" else "logistic"
        if self.model not in ("auto", "mlp", plain):
            raise InputError(f"model: '{self.model}' does not suit a {task} task; use '{plain}' or 'mlp'")
        return plain if self.model == "auto" else self.model
