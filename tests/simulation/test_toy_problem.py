import csv

import numpy as np
import pytest
from toy import descended

import gdsim
from gdsim.script import as_script
from gdsim.simulation import Simulation, finish


@pytest.mark.parametrize("size", [1, 2, 5])
def test_it_runs_seeks_and_writes_its_history(toy, size, tmp_path):
    experiment = toy.with_problem(size=size)
    result = gdsim.run(experiment)
    assert result["SGD"].position == pytest.approx(descended(size, 0.1, 400))
    assert result["SGD"].status == "converged"
    assert result.to_data()["runs"][0]["position"] == result["SGD"].position.tolist()
    for step in (300, 7, 123):
        frame = finish(result.simulation.frame(step, 0))
        assert frame.selected.w == pytest.approx(descended(size, 0.1, step))
        assert frame.moment.terms["g"] == pytest.approx(
            np.arange(1, size + 1) * descended(size, 0.1, step - 1)
        )
    history = result["SGD"].history
    assert history["position"][20] == pytest.approx(descended(size, 0.1, history["step"][20]))
    result.write_csv(tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert float(rows[3]["loss"]) == pytest.approx(np.arange(1, size + 1) @ descended(size, 0.1, 3) ** 2 / 2)


def test_it_is_saved_and_scripted(toy, tmp_path):
    toy.with_problem(size=7).save(tmp_path / "toy.toml")
    assert gdsim.load(tmp_path / "toy.toml") == toy.with_problem(size=7)
    exec(as_script(toy), names := {})
    assert names["experiment"] == toy


def test_it_is_compared_and_swept_and_diverges_above_its_limit(toy):
    rows = gdsim.compare(toy.replace(steps=30), seeds=2).rows
    # The best rate of plain descent is 2 / (1 + 5).
    assert next(row for row in rows if row.label == "SGD").tuned["lr"] == pytest.approx(1 / 3, rel=0.15)
    assert gdsim.sweep(toy, ["lr=0.3:0.6:2"]).diverged.tolist() == [[False, True]]
    assert finish(Simulation(toy.with_optimizer(0, gdsim.SGD(lr=0.6))).frame(400)).standings[0].stopped


def test_what_it_does_not_offer_is_refused(toy, tmp_path):
    with pytest.raises(gdsim.InputError, match="only on a surface"):
        gdsim.basins(toy)
    with pytest.raises(gdsim.InputError, match="no data to pass over"):
        toy.replace(steps=0, epochs=3)
    with pytest.raises(gdsim.InputError, match="only a training problem"):
        gdsim.run(toy).write_weights(tmp_path / "a.csv")


def test_a_subclass_without_a_kind_is_not_saved_as_its_parent(toy, tmp_path):
    class Mine(gdsim.Adam):
        pass

    with pytest.raises(gdsim.InputError, match="Mine needs a kind"):
        toy.replace(optimizers=[Mine()]).save(tmp_path / "a.toml")
