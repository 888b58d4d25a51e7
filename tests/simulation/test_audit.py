import pytest
from audit import audit


def test_no_false_convergence_and_few_other_faults():
    statuses, faults = audit(range(60))
    assert statuses["converged"] >= 5
    assert [seed for seed, (status, _) in faults.items() if status == "converged"] == []
    assert len(faults) <= 1, faults


@pytest.mark.parametrize("seed", [1488, 1744, 1808])
def test_features_far_from_zero_hide_no_lower_loss(seed):
    assert "converged" not in audit([seed])[0]
