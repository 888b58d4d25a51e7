import pytest

import gdsim
from gdsim.tasks.jobs import pause


def rate_in(path):
    return gdsim.load(path).optimizers[0].lr


def edit_outside(path, lr):
    gdsim.load(path).with_optimizer(0, gdsim.SGD(lr=lr)).save(path)


def crashed_with(start, source, lr):
    person = start(source)
    person.set_rate(lr)
    person.crash()


def test_a_plain_start_recovers_edits_under_the_files_name_once(start, saved):
    crashed_with(start, saved, 0.01)
    person = start()
    assert (person.rate, person.document.path, person.document.is_modified) == (0.01, saved, True)
    assert start().rate == 0.04
    assert person.document.save() and rate_in(saved) == 0.01 and not person.asked


def test_opening_the_file_by_name_offers_the_edits_and_undo_takes_them_back(start, saved):
    crashed_with(start, saved, 0.01)
    person = start(saved)
    assert person.rate == 0.04
    person.accept("Recover")
    assert person.rate == 0.01 and person.document.is_modified and not person.notices.offers
    person.editor.undo()
    assert not person.document.is_modified


def test_old_edits_never_come_back_over_newer_work_and_are_not_lost(start, saved):
    crashed_with(start, saved, 0.01)
    person = start(saved)
    person.set_rate(0.02)
    assert person.document.save() and person.document.close()
    again = start()
    assert again.document.path is None and rate_in(saved) == 0.02
    ((kept, title),) = again.document.shelf.entries().items()
    assert rate_in(kept) == 0.01 and "mine.toml" in title


@pytest.mark.parametrize("change", [lambda path: edit_outside(path, 0.02), lambda path: path.unlink()])
def test_edits_to_a_file_that_has_changed_since_are_recovered_as_untitled(start, saved, change):
    crashed_with(start, saved, 0.01)
    change(saved)
    person = start()
    assert (person.rate, person.document.path) == (0.01, None) and "mine.toml" in person.notices.news


def test_recovered_work_survives_a_second_crash(start):
    crashed_with(start, "bowl", 0.01)
    start().crash()
    assert start().rate == 0.01


@pytest.mark.parametrize(("answer", "rate"), [("Cancel", 0.02), ("Overwrite", 0.01), ("Save a copy…", 0.02)])
def test_save_asks_before_it_overwrites_anothers_changes(start, saved, tmp_path, answer, rate):
    person = start(saved)
    person.set_rate(0.01)
    edit_outside(saved, 0.02)
    person.answers = [answer, tmp_path / "copy.toml"]
    assert person.document.save() == (answer != "Cancel")
    assert person.asked[0][1][0] == "Save a copy…" and rate_in(saved) == rate
    assert person.document.is_modified or rate_in(person.document.path) == 0.01


def test_an_unedited_workspace_follows_its_file_and_keeps_its_step(start, saved):
    person = start(saved)
    person.playback.seek(30)
    edit_outside(saved, 0.02)
    person.check_files()
    assert (person.rate, person.playback.frame.step, person.document.is_modified) == (0.02, 30, False)
    person.set_rate(0.03)
    assert person.document.save() and not person.asked


def test_an_edited_workspace_keeps_its_edits_and_offers_to_reload(start, saved):
    person = start(saved)
    person.set_rate(0.01)
    edit_outside(saved, 0.02)
    person.check_files()
    assert person.rate == 0.01
    person.answers = ["Discard"]
    person.accept("Reload")
    assert person.rate == 0.02 and not person.notices.offers


def test_a_file_that_is_broken_outside_is_neither_followed_nor_overwritten(start, saved):
    person = start(saved)
    saved.write_text("steps = ")
    person.check_files()
    assert "not valid TOML" in person.notices.mistake and person.rate == 0.04
    person.answers = ["Cancel"]
    assert not person.document.save() and saved.read_text() == "steps = "


def test_examples_that_were_only_clicked_on_do_not_displace_untitled_work(start):
    person = start()
    person.set_rate(0.0123)
    for click in range(15):
        person.open("himmelblau")
        person.editor.set_problem(start=(click / 10, 1))
    kept = list(person.document.shelf.entries())
    assert rate_in(kept[0]) == 0.0123 and len(kept) == 15
    person.open(kept[0])
    assert person.document.close() and len(person.document.shelf.entries()) == 16


def test_quitting_during_an_export_asks(start):
    person = start()
    person.notices.start_task("Writing a.gif", pause(60), "")
    person.answers = ["Keep working", "Quit anyway"]
    assert [person.document.close(), person.document.close()] == [False, True]
    assert "Writing a.gif" in person.asked[0][0] and person.asked[0][1][0] == "Keep working"


def test_a_copy_for_recovery_from_the_first_release_is_recovered(start, tmp_path):
    (tmp_path / "own folder").mkdir()
    gdsim.load("bowl").with_optimizer(0, gdsim.SGD(lr=0.01)).save(
        tmp_path / "own folder" / "recovery-1a.toml"
    )
    (tmp_path / "own folder" / "recovery-1a.toml.lock").write_text("4242\ngdsim\n")
    assert start().rate == 0.01


@pytest.mark.parametrize("noticed", [False, True])
def test_work_whose_file_was_deleted_counts_as_unsaved(start, saved, noticed):
    person = start(saved)
    saved.unlink()
    if noticed:
        person.check_files()
        assert "deleted" in person.notices.shown_offer.text and person.document.is_modified
    person.answers = ["Save"]
    assert person.document.close() and rate_in(saved) == 0.04
    assert not person.document.is_modified and not person.notices.offers


def test_save_as_keeps_the_comments(start, saved):
    saved.write_text("# for week 3\n\n" + saved.read_text())
    person = start(saved)
    person.answers = [copy := saved.with_name("copy.toml")]
    assert person.document.save_as() and copy.read_text().startswith("# for week 3\n")


def test_work_that_cannot_be_recovered_yet_stays_until_it_is_discarded(start, saved):
    crashed_with(start, saved, 0.01)
    (copy,) = saved.parent.glob("own folder/recovery-*.toml")
    copy.write_text(copy.read_text().replace('kind = "ada', 'kind = "my-own-'))
    for answer in ("Keep it", "Delete"):
        person = start()
        assert "--plugin" in (text := person.notices.shown_offer.text) and "\n" not in text
        person.answers = [answer]
        person.accept("Discard it")
    assert not start().notices.offers and not copy.exists()
