import pytest

import gdsim


@pytest.fixture
def person(start):
    person = start()
    problem = {"formula": "x^2 + 4y^2", "start": [3, 4]}
    person.editor.replace(
        gdsim.Experiment(problem=problem, optimizers=[gdsim.SGD(lr=0.3), gdsim.SGD(lr=0.2)])
    )
    person.wait()
    return person


def findings(person):
    return [person.workspace.diagnoses.finding(each) for each in person.editor.simulation.entrants]


def test_it_works_only_while_wanted_and_forgets_what_an_edit_affects(person):
    assert findings(person) == [None, None]
    person.workspace.diagnoses.want(True)
    person.wait()
    wild, fine = findings(person)
    assert (wild.cause, fine.cause) == ("rate-too-large", "")
    person.editor.set_optimizer(0, lr=1e-5)
    assert findings(person) == [None, fine]
    person.wait()
    assert findings(person)[0].cause == "rate-too-small"
    person.editor.set_problem(start=(1.0, 1.0))
    person.workspace.diagnoses.want(False)
    person.wait()
    assert findings(person) == [None, None]


def test_a_fix_is_raced_or_applied_and_undone(person):
    diagnoses, editor = person.workspace.diagnoses, person.editor
    diagnoses.want(True)
    person.wait()
    before, wild, entrant = editor.experiment, findings(person)[0], editor.simulation.entrants[0]
    diagnoses.use_fix(entrant)
    person.wait()
    assert editor.experiment.labels == ["SGD", "SGD (2)", "SGD, lr 0.1"]
    assert person.playback.frame.selected.loss == wild.loss_with_fix
    assert diagnoses.is_racing(editor.simulation.entrants[0])
    editor.undo()
    assert editor.experiment == before

    editor.edit(lambda experiment: experiment.replace(steps=2))
    diagnoses.use_fix(entrant)
    assert len(editor.experiment.optimizers) == 2
    person.wait()
    slow = findings(person)[1]
    diagnoses.use_fix(editor.simulation.entrants[1])
    person.wait()
    assert editor.experiment == before.replace(steps=slow.fix.steps)
    assert person.playback.frame.selected.loss == slow.loss_with_fix
