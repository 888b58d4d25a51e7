import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

import gdsim
from gdsim import Experiment, InputError
from gdsim.experiment import MAX_OPTIMIZERS, MAX_RECORDED_STEPS, MAX_STEPS, examples
from gdsim.files import MAX_TOML_BYTES
from gdsim.optimizers import kinds
from gdsim.problems.surface import catalogue
from gdsim.script import as_script

FROZEN = Path(__file__).with_name("version-1.toml")
SIMPLE = 'title = "Café"\nsteps = 5\n[problem]\nname = "bowl"\n[[optimizers]]\nkind = "adam"\n'
TABLE = "size,kind\n" + "".join(f"{size},{'ab'[size > 10]}\n" for size in range(20))

positive = st.floats(1e-9, 1e3)
optimizers = st.builds(
    lambda rule, until, **given: rule(**given).branch(until).replace(lr=given["lr"] / 3),
    st.sampled_from(list(kinds().values())),
    until=st.integers(0, 3),
    lr=positive,
    label=st.text(max_size=20).filter(str.isprintable),
    enabled=st.booleans(),
    schedule=st.sampled_from(["constant", "step", "one-cycle"]),
)
problems = st.one_of(
    st.fixed_dictionaries({"name": st.sampled_from(list(catalogue())), "noise": positive}),
    st.fixed_dictionaries({"formula": st.just("a x^2 + y"), "start": st.tuples(positive, positive)}),
    st.fixed_dictionaries({"dataset": st.sampled_from(["xor", "sine"]), "noise": positive, "l2": positive}),
    st.fixed_dictionaries({"points": st.lists(st.tuples(positive, positive, st.integers(0, 2)), min_size=1)}),
    st.fixed_dictionaries({"table": st.text(min_size=1), "target": st.text() | st.integers(1, 5)}),
)
experiments = st.builds(
    Experiment,
    title=st.text(max_size=30),
    description=st.text(),
    steps=st.integers(1, 1000),
    seed=st.integers(0, 2**32 - 1),
    problem=problems,
    optimizers=st.lists(optimizers, max_size=3),
    view=st.fixed_dictionaries({"name": st.sampled_from(["auto", "3d"]), "step": st.integers(0, 9)}),
)
junk = st.recursive(
    st.booleans()
    | st.integers(-3, 30)
    | st.sampled_from([10**30, 10**400])
    | st.floats()
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("experiments") / "experiment.toml"


def load_bytes(path, content):
    path.write_bytes(content)
    return gdsim.load(path)


@settings(max_examples=60)
@given(experiments)
def test_saving_and_loading_is_the_identity(scratch, experiment):
    experiment.save(scratch)
    assert gdsim.load(scratch) == experiment


@settings(max_examples=40)
@given(experiments)
def test_a_script_defines_the_same_experiment(experiment):
    names = {}
    exec(as_script(experiment).rpartition("result = gdsim.run")[0], names)
    assert names["experiment"] == experiment.replace(description="", view={})


@settings(max_examples=300)
@given(st.sampled_from(["branch", "line-fit"]), st.data(), junk)
def test_any_value_gives_a_result_or_an_input_error(scratch, name, choices, value):
    data = gdsim.load(name).replace(steps=8, epochs=0).to_data()
    data["view"] = gdsim.load(name).view.model_dump()
    table = choices.draw(st.sampled_from([data, data["problem"], data["optimizers"][1], data["view"]]))
    table[choices.draw(st.sampled_from(list(table)))] = value
    with suppress(InputError):
        result = gdsim.run(load_bytes(scratch, tomli_w.dumps(data).encode()))
        assert all(run["reason"] for run in result.to_data()["runs"])


@given(st.integers(0, len(SIMPLE)), st.integers(0, 9), st.binary(max_size=5))
def test_any_damage_gives_an_experiment_or_an_input_error(scratch, at, cut, inserted):
    content = SIMPLE.encode()
    try:
        load_bytes(scratch, content[:at] + inserted + content[at + cut :])
    except InputError as error:
        assert str(error).startswith("experiment.toml: ")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps", "stpes", "unknown key 'stpes'; did you mean 'steps'?"),
        ("steps = 5", "steps = 0", "steps: should be at least 1"),
        ("steps = 5", "steps = 2.5", "steps: should be a valid integer, not 2.5"),
        ("steps = 5", "steps = 5\nepochs = 5", "either steps or epochs"),
        ("steps = 5", "epochs = 5", "epochs: a surface has no data"),
        ("steps = 5", "version = 2\nfuture = 1", "reads version 1, not 2"),
        ("steps = 5", "steps = ", "line 2"),
        ('"bowl"', '"bwol"', "problem.name: unknown surface 'bwol'; did you mean 'bowl'?"),
        ('"adam"', '"adam"\nlr = -1', "optimizers[1].lr: should be greater than"),
        ('"adam"', '"adam"\nlr = nan', "optimizers[1].lr: should be a finite number"),
        ('"adam"', '"mine"', "--plugin FILE.py"),
        ("[[optimizers]]", "[optimizers]", "double brackets"),
        ('[problem]\nname = "bowl"', "", "problem: is missing"),
    ],
)
def test_a_mistake_is_named(scratch, old, new, message):
    with pytest.raises(InputError) as raised:
        load_bytes(scratch, SIMPLE.replace(old, new).encode())
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("limit", "fields"),
    [
        (MAX_STEPS, lambda n: {"steps": n}),
        (MAX_OPTIMIZERS, lambda n: {"optimizers": [gdsim.SGD()] * n}),
        (MAX_RECORDED_STEPS // 32, lambda n: {"steps": n, "optimizers": [gdsim.SGD()] * 32}),
        (2**32 - 1, lambda n: {"seed": n}),
        (200, lambda n: {"title": "a" * n}),
        (5000, lambda n: {"description": "a" * n}),
        (80, lambda n: {"optimizers": [{"kind": "sgd", "label": "a" * n}]}),
        (100, lambda n: {"optimizers": [{"kind": "sgd", "earlier": [{"until": t + 1} for t in range(n)]}]}),
        (MAX_STEPS // 5, lambda n: {"epochs": n, "problem": {"table": TABLE, "batch_size": 3}}),
    ],
)
def test_a_limit_is_reachable_and_no_more(limit, fields):
    def begin(n):
        gdsim.Simulation(Experiment.parse({"problem": {}} | fields(n))).advance(2)

    begin(limit)
    with pytest.raises(InputError, match=r"limit|less than|at most"):
        begin(limit + 1)


def test_the_limit_on_a_file_s_size(scratch):
    content = (SIMPLE + "#").encode().ljust(MAX_TOML_BYTES)
    assert load_bytes(scratch, content).steps == 5
    with pytest.raises(InputError, match="limit of 16 MB"):
        load_bytes(scratch, content + b" ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_notepad_files_load(scratch, encoding):
    assert load_bytes(scratch, SIMPLE.replace("\n", "\r\n").encode(encoding)).title == "Café"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_say_what_to_do(scratch, encoding):
    with pytest.raises(InputError, match="save it with the encoding UTF-8"):
        load_bytes(scratch, SIMPLE.encode(encoding))


def test_a_version_1_file_always_opens_and_gives_the_same_result():
    result = gdsim.run(FROZEN)
    assert [run.label for run in result.runs] == ["Adam, large step", "SGD"]
    assert result.runs[0].position == pytest.approx([5.058918, -0.240100], abs=1e-6)
    # Plain descent multiplies the distance along x by 1 - lr at each step.
    assert result.runs[1].position[0] == pytest.approx(5 - 12 * 0.96**50 * 0.99**50)


def test_a_saved_file_spells_out_every_hyperparameter(scratch):
    gdsim.load("bowl").save(scratch)
    adam = tomllib.loads(scratch.read_text("utf-8"))["optimizers"][-1]
    assert adam.keys() >= {control.name for control in gdsim.Adam.controls()}


def test_labels_and_styles_are_never_shared():
    crowd = [gdsim.SGD(), gdsim.SGD(label="SGD (2)", style=1), gdsim.SGD()]
    experiment = Experiment(problem={}, optimizers=crowd)
    assert (experiment.labels, experiment.styles) == (["SGD", "SGD (2)", "SGD (3)"], [2, 1, 3])


def test_a_file_comes_before_the_example_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert gdsim.load("Bowl") == gdsim.load(examples()["bowl"])
    assert load_bytes(Path("bowl"), SIMPLE.encode()).title == "Café"


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "course"
    (folder / "data").mkdir(parents=True)
    (folder / "data" / "sizes.csv").write_text(TABLE)
    problem = {"file": str(folder / "data" / "sizes.csv")}
    Experiment(epochs=2, problem=problem, optimizers=[gdsim.SGD()]).save(folder / "fit.toml")
    return folder


def test_a_moved_folder_finds_its_data(project):
    before = gdsim.run(project / "fit.toml").to_data()
    assert gdsim.run(project.rename(project.with_name("moved")) / "fit.toml").to_data() == before


def test_a_changed_data_file_is_reported(project):
    def report():
        return " ".join(gdsim.run(project / "fit.toml").to_data()["data"]["report"])

    assert "changed" not in report()
    (project / "data" / "sizes.csv").write_text(TABLE + "30,b\n")
    assert "changed" in report()
    gdsim.load(project / "fit.toml").save(project / "fit.toml")
    assert "changed" not in report()


@pytest.mark.parametrize("form", ["{}b = 1", "[{}b]", "x = {{ {}b = 1 }}"])
def test_an_endless_dotted_key_is_refused(tmp_path, form):
    (path := tmp_path / "dots.toml").write_text(form.format("a." * 1000))
    with pytest.raises(gdsim.InputError, match="more than 100 parts"):
        gdsim.load(path)


def test_a_result_suggests_the_nearest_label():
    with pytest.raises(KeyError, match="did you mean 'Adam'"):
        gdsim.run("classic-adam")["adam"]


def test_a_picture_of_a_step_before_the_start_is_refused(tmp_path):
    with pytest.raises(gdsim.InputError, match="step: should be at least 0"):
        gdsim.render("bowl", tmp_path / "early.png", step=-1)
