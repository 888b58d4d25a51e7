"""The files in `released` were saved by gdsim 0.1.0, and the figures are the ones that it gave."""

import shutil
from pathlib import Path

import pytest

import gdsim

FOLDER = Path(__file__).with_name("released")


@pytest.mark.parametrize(
    ("name", "target", "loss", "test_loss"),
    [
        ("last-column", "habitat", 0.5930919800504705, 0.679867946501791),
        ("small", "y", 0.10065953700834035, 0.6189478083699204),
        ("dear", "sold", 0.4856870695269405, 0.5482960144495144),
    ],
)
def test_a_released_file_keeps_its_result_also_when_saved_again(tmp_path, name, target, loss, test_loss):
    path = shutil.copytree(FOLDER, tmp_path / "copy") / f"{name}.toml"
    for _ in range(2):
        result = gdsim.run(path).to_data()
        run = result["runs"][0]
        assert result["data"]["target"] == target
        assert (run["loss"], run["test_loss"]) == pytest.approx((loss, test_loss), rel=1e-9)
        gdsim.load(path).save(path)
    assert gdsim.load(path).problem.target == target


def test_saving_records_the_target_and_the_columns_that_were_used(tmp_path):
    table = Path(shutil.copy(FOLDER / "mushrooms.csv", tmp_path))
    experiment = gdsim.Experiment(problem={"file": str(table)}, optimizers=[gdsim.SGD()], steps=5)
    loaded, before = experiment.problem.build(), gdsim.run(experiment).to_data()
    text = table.read_text()
    table.unlink()
    experiment.save(tmp_path / "a.toml", loaded)
    saved = gdsim.load(tmp_path / "a.toml").problem
    assert (saved.target, saved.columns) == ("class", ("smell", "size", "habitat"))
    table.write_text("".join(f"{line},{n % 3 if n else 'label'}\n" for n, line in enumerate(text.split())))
    assert gdsim.run(tmp_path / "a.toml").to_data()["runs"] == before["runs"]
