"""Whether a linear classifier's loss has no minimum, though it cannot get every row right."""

import numpy as np

from gdsim.problems.training.training import Training

# Larger linear programs take longer than a diagnosis should.
_MOST_CELLS = 100_000


def is_partly_separable(training: Training) -> bool:
    """Whether some direction widens a row's margin over a wrong class, and narrows none.

    It is False where that is not known: for networks, with a penalty, and for large tables.
    """
    data, settings = training.data, training.settings
    classes, targets = len(data.classes), data.train_targets
    cells = len(targets) * (classes - 1) * classes * (len(data.input_names) + 1)
    if training.model == "mlp" or settings.l1 or settings.l2 or not 0 < cells <= _MOST_CELLS:
        return False

    from scipy.optimize import linprog

    inputs = data.train_inputs
    if settings.bias:
        inputs = np.column_stack([inputs - np.median(inputs, axis=0), np.ones(len(inputs))])
    sizes = np.abs(inputs).max(axis=0)
    inputs = inputs / np.where(sizes > 0, sizes, 1)
    rows, wrong = np.nonzero(targets[:, None] != np.arange(classes))
    signs = np.eye(classes)[targets[rows]] - np.eye(classes)[wrong]
    margins = (inputs[rows, :, None] * signs[:, None, :]).reshape(len(rows), -1)
    found = linprog(-margins.sum(axis=0), A_ub=-margins, b_ub=np.zeros(len(rows)), bounds=(-1, 1))
    if not found.success:
        return False
    # The solver lets a margin narrow a little, so each is checked against its own rounding.
    gains = margins @ found.x
    return bool(gains.max() > 1e-6 and (gains >= -1e-12 * (np.abs(margins) @ np.abs(found.x))).all())
