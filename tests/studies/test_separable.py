import gdsim


def test_a_race_on_separable_classes_is_not_won_by_huge_rates():
    problem = {"dataset": "wine", "batch_size": 20}
    experiment = gdsim.Experiment(problem=problem, epochs=30, optimizers=[gdsim.Adam(), gdsim.RMSprop()])
    result = gdsim.compare(experiment, seeds=3)
    assert all(row.tuned["lr"] < 2 and row.accuracy == 1 for row in result.rows)
    assert max(row.test_loss for row in result.rows) < 0.2
