import csv

import pytest

import gdsim
from gdsim.cli import main
from gdsim.files import fingerprint
from gdsim.workspace import edits
from gdsim.workspace.tables import export_table


def write_table(path, period):
    """With a period of 2, x tells the class."""
    path.write_text(
        "x,z,kind\n" + "".join(f"{n % 2 + n / 200},{n % 7},{'ab'[n % period > 0]}\n" for n in range(60))
    )


@pytest.fixture
def table(tmp_path):
    write_table(tmp_path / "rows.csv", 2)
    return tmp_path / "rows.csv"


@pytest.fixture
def saved(table):
    path = table.with_name("mine.toml")
    gdsim.Experiment(problem={"file": str(table)}, optimizers=[gdsim.Adam(lr=0.1)], steps=40).save(path)
    return path


def shown_loss(person):
    person.playback.seek(40)
    person.wait()
    return person.playback.frame.selected.loss


def test_exports_studies_edits_and_the_fingerprint_use_the_rows_that_were_loaded(start, saved, table):
    person, loaded = start(saved), fingerprint(table)
    edited = gdsim.load(saved).with_problem(standardize=False, batch_size=7)
    expected, fair = gdsim.run(edited).runs[0].loss, gdsim.compare(edited).rows[0].loss
    write_table(table, 3)
    person.editor.set_problem(standardize=False, batch_size=7)
    person.editor.show(name="compare")
    assert shown_loss(person) == expected and person.studies.results["compare"].rows[0].loss == fair
    export_table(person.workspace, person.playback.frame, "history", out := saved.with_name("out.csv"))
    person.wait()
    assert float([*csv.DictReader(out.read_text("utf-8-sig").splitlines())][-1]["loss"]) == expected
    assert person.document.save() and gdsim.load(saved).problem.fingerprint == loaded


def test_a_changed_file_is_announced_and_can_be_reloaded(start, saved, table):
    person = start(saved)
    before = shown_loss(person)
    table.touch()
    person.check_files()
    assert not person.notices.offers
    write_table(table, 3)
    person.check_files()
    assert "rows.csv has changed" in person.notices.shown_offer.text and shown_loss(person) == before
    person.notices.tell("Wrote a file.")
    person.notices.dismiss()
    person.accept("Reload")
    assert person.playback.frame.selected.loss == gdsim.run(saved).runs[0].loss > before
    assert not person.notices.offers


def test_opening_says_that_the_data_has_changed_until_it_is_saved_again(start, saved, table):
    write_table(table, 3)
    person = start(saved)
    assert "has changed since this experiment was saved" in person.notices.shown_offer.text
    assert person.document.save() and not person.notices.offers and not start(saved).notices.offers


@pytest.mark.parametrize("command", ["run", "compare --seeds 1", "sweep --vary lr=0.1:1:2"])
def test_every_command_says_that_the_data_has_changed(saved, table, capsys, command):
    write_table(table, 3)
    with pytest.raises(SystemExit):
        main([*command.split(), str(saved)])
    assert "rows.csv has changed" in capsys.readouterr().err


@pytest.mark.parametrize("while_open", [False, True])
def test_a_renamed_data_file_can_be_located(start, saved, table, while_open):
    person = start(saved if while_open else "bowl")
    person.answers = [table.rename(table.with_name("renamed.csv"))]
    person.check_files() if while_open else person.open(saved)
    assert "rows.csv" in person.notices.shown_offer.text
    person.accept("Locate…")
    assert person.document.is_modified and person.document.save() and not person.notices.offers
    assert shown_loss(person) == gdsim.run(saved).runs[0].loss


def test_a_lesson_gives_the_work_back_even_if_its_data_has_gone(start, saved, table):
    person = start(saved)
    before = shown_loss(person)
    person.open("heavy-ball")
    table.unlink()
    person.lesson.leave()
    person.wait()
    assert not person.lesson.lesson and person.playback.frame.selected.loss == before


def test_an_export_never_replaces_the_data(start, saved, table):
    person, rows = start(saved), table.read_text()
    export_table(person.workspace, person.playback.frame, "predictions", table)
    person.wait()
    assert "experiment's data" in person.notices.mistake and table.read_text() == rows


def test_choosing_columns_keeps_the_rates_and_undo_never_passes_new_rows_off_as_saved(start, saved, table):
    person = start(saved)
    before = person.editor.experiment
    edits.use_table(person.workspace, before.problem, before.problem)
    person.wait()
    assert not person.document.is_modified
    write_table(table, 3)
    edits.use_table(person.workspace, before.problem, before.problem.replace(columns=["x"]))
    person.wait()
    assert person.editor.experiment.replace(problem=before.problem) == before
    person.editor.undo()
    person.wait()
    assert person.document.is_modified == (shown_loss(person) == gdsim.run(saved).runs[0].loss)


def test_edits_are_recovered_after_the_data_was_renamed(start, saved, table):
    person = start(saved)
    person.set_rate(0.02)
    person.crash()
    renamed = table.rename(table.with_name("renamed.csv"))
    assert "Your unsaved work needs its data" in start().notices.shown_offer.text
    person = start(saved)
    person.answers = [renamed]
    person.accept("Locate…")
    person.accept("Recover")
    assert person.rate == 0.02 and not person.notices.mistake
