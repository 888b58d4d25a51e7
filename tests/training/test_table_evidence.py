"""What the numbers say about a table: totals, gaps, IDs and the target. Ordinary tables stay as they are."""

import statistics

import numpy as np
import pytest

from gdsim.errors import InputError
from gdsim.problems.training import TrainingSettings, preview

N = 30
RANDOM = np.random.default_rng(0)
X, Z, NOISE = RANDOM.uniform(1, 9, (3, N)).round(1)
Y = (2 * X + Z + NOISE / 9).round(2)
COUNT = np.arange(1, N + 1)
NAMES = [f"Shop {i}" for i in COUNT]
KIND = np.where(X > 5, "big", "small")
PLACE = RANDOM.choice(["wood", "grass", "path"], N)


def table(*extra, **columns):
    rows = [list(columns), *zip(*columns.values(), strict=True), *extra]
    return "\n".join(",".join(map(str, row)) for row in rows)


def shown(text, **given):
    return preview(TrainingSettings.parse({"table": text} | given))


def features(text, **given):
    found = shown(text, **given)
    assert not found.error
    return [column.name for column in found.columns if column.role in ("number", "category")]


def inputs(text, **given):
    data = TrainingSettings(table=text, standardize=False, test_fraction=0.0, **given).build().data
    return dict(zip(data.input_names, data.train_inputs[np.argsort(data.row_numbers)].T, strict=True))


def with_value(values, value, *places):
    return [value if place in places else each for place, each in enumerate(values)]


SUMS, MEANS = [round(X.sum(), 1), round(Y.sum(), 2)], [round(X.mean(), 3), round(Y.mean(), 3)]


@pytest.mark.parametrize(
    "closing",
    [
        [["Итого", *SUMS]],
        [["", *SUMS]],
        [["", "", SUMS[1]]],
        [["合計", *map(round, SUMS)]],
        [["Mittel", *MEANS]],
        [["Summe", *SUMS], ["Mittel", *MEANS]],
    ],
)
def test_totals_and_means_are_no_data(closing):
    assert inputs(table(*closing, shop=NAMES, x=X, y=Y))["x"].tolist() == X.tolist()


def test_totals_above_between_and_labelled_among_numbers():
    rows = [[f"s{i}", x, y] for i, (x, y) in enumerate(zip(X, Y, strict=True))]
    grouped = []
    for part in slice(0, 4), slice(4, 5), slice(5, N):
        grouped += [*rows[part], ["小計", X[part].sum().round(1), Y[part].sum().round(2)]]
    for body in [["Gesamt", *SUMS], *rows], [*grouped, ["合計", *SUMS]]:
        assert inputs(table(*body, shop=[], x=[], y=[]))["x"].tolist() == X.tolist()
    assert inputs(table(["Всего", *SUMS], z=Z, x=X, y=Y))["z"].tolist() == Z.tolist()


def test_ordinary_tables_keep_every_row_and_value_and_their_last_column():
    random = np.random.default_rng(1)
    makers = [
        lambda size: random.integers(0, 4, size),
        lambda size: (random.random(size) < 0.15).astype(int),
        lambda size: random.normal(0, 1, size).round(1),
        lambda size: random.lognormal(2, 2, size).round(1),
        lambda size: random.poisson(3, size) * random.integers(0, 2, size),
    ]
    series = [2.0 ** np.arange(64), 3 * 2.0 ** np.arange(12), np.array([1, 1, 2, 3, 5, 8, 13, 21])]
    tables = [np.column_stack([np.arange(len(each)) / 2, each, each]) for each in series]
    tables += [make((rows, 3)) for make in makers for rows in (6, 12, 40) for _ in range(6)]
    for values in tables:
        values = np.column_stack([values[:, :2], np.abs(values[:, 2]) + (np.arange(len(values)) == 1)])
        found = shown(table(**dict(zip("abc", values.T, strict=True))))
        assert (found.rows, found.target, found.question) == (len(values), "c", None)
        assert not any("gap" in line for line in found.report)


@pytest.mark.parametrize("mark", [-999, -99.9, 9999, -200])
def test_a_number_that_repeats_far_outside_several_columns_is_a_gap(mark):
    text = table(x=with_value(X, mark, 3, 7), y=with_value(Y, mark, 3, 9))
    kept = np.delete(X, [3, 7, 9])
    assert inputs(text)["x"].tolist() == np.insert(kept, 6, np.median(kept)).tolist()
    assert shown(text, missing=[]).rows == N


def test_a_lone_far_number_is_asked_about_unless_it_is_negative_nines():
    assert inputs(table(x=with_value(X, -999, 3), y=Y))["x"].min() == X.min()
    text = table(x=with_value(X, 999, 3, 7), z=with_value(Z, -999, 1), y=Y)
    question = shown(text).question
    assert (question.key, list(question.answers.values())) == ("missing", [(-999, 999), (-999,)])
    assert [inputs(text, missing=marks)["x"].max() for marks in question.answers.values()] == [X.max(), 999]
    assert not shown(text, columns=["z"]).error


def test_missing_takes_texts_and_numbers():
    text = table(x=with_value(with_value(X, "n.d.", 0), "0.0", 1), place=with_value(PLACE, "unknown", 2), y=Y)
    found = inputs(text, missing=("n.d.", 0, "unknown"))
    assert found["x"][:2].tolist() == [np.median(X[2:])] * 2 and "place = unknown" not in found
    with pytest.raises(InputError, match="missing: should be a list"):
        shown(text, missing=[True])


@pytest.mark.parametrize("error", ["#DIV/0!", "#NAME?", "#WERT!", "#ДЕЛ/0!", "#NV"])
def test_a_spreadsheet_error_is_a_gap(error):
    assert inputs(table(x=with_value(X, error, 4), y=Y))["x"][4] == np.median(np.delete(X, 4))


@pytest.mark.parametrize(
    ("levels", "other", "names"),
    [
        (["+", "-"], X, ["c = -"]),
        (["None", "Garage"], X, ["c = None"]),
        (["NA", "EU", "AS"], X, ["c = AS", "c = EU", "c = NA"]),
        (["NA", "EU", "AS", "other"], X, ["c = AS", "c = EU", "c = NA", "c = other"]),
        (["NA", "EMEA"], X, ["c = NA"]),
        (["NA", "EU", "AS"], with_value(X, "NA", 0), ["c = EU"]),
        (["NA", "YES", "NO"], X, ["c = YES"]),
        (["NA", "M", "F"], X, ["c = M"]),
    ],
)
def test_categories_that_look_like_gaps(levels, other, names):
    assert list(inputs(table(x=other, c=np.resize(levels, N), y=Y))) == ["x", *names]


@pytest.mark.parametrize(
    ("first", "target", "is_kept"),
    [
        (COUNT + 1000, np.sort(KIND), False),
        (COUNT + 2000, np.sort(KIND), False),
        (COUNT + 500 + COUNT // 7, KIND, False),
        (COUNT, Y, False),
        (COUNT, np.sort(Y), False),
        (COUNT, 1500 * COUNT + 20 * NOISE, True),
        (COUNT, COUNT / 5 + 9 * X + NOISE / 20, True),
        (COUNT + 1990, Y, True),
        (COUNT + 17, KIND, True),
        (45000 + 7 * COUNT, Y, False),
        (45000 + RANDOM.integers(0, 365, N), Y, False),
        (20240100 + COUNT // 2 + 1, Y, False),
        (RANDOM.integers(30000, 50000, N), Y, True),
    ],
    ids=range(13),
)
def test_running_numbers_and_dates_are_told_from_measurements(first, target, is_kept):
    assert features(table(first=first, x=X, y=target)) == (["first", "x"] if is_kept else ["x"])
    assert ("first" in features(table(x=X, first=first, y=target))) == is_kept


@pytest.mark.parametrize(
    "last",
    [
        {"id": RANDOM.permutation(N)},
        {"Nummer": COUNT},
        {"site": ["north"] * N},
        {"comment": NAMES},
        {"day": [f"2024-01-{i:02}" for i in COUNT]},
        {"": with_value([""] * N, "check", 3, 5)},
    ],
    ids=lambda last: next(iter(last)),
)
def test_a_last_column_that_is_no_target_is_passed_over(last):
    text = table(x=X, z=Z, sales=Y, **last)
    assert (shown(text).target, features(text)) == ("sales", ["x", "z"])


def test_a_target_that_is_not_last():
    assert shown(table(label=KIND, x=X, habitat=PLACE)).target == "label"
    assert shown(table(y=Y, x1=X, x2=Z)).target == "y"
    assert shown(table(x=X, y=Y, z=Z)).target == "z"
    assert shown(table(**{"class": PLACE}, x=X, z=Z, score=Y)).target == "score"
    assert shown(table(label=KIND, x=X, habitat=PLACE), target=-1).target == "habitat"


def test_an_open_target_is_asked_about():
    text = table(Art=KIND, x=X + 9 * (X > 5), z=Z, Ort=PLACE)
    assert list(shown(text).question.answers.values()) == ["Art", "Ort"]
    with pytest.raises(InputError, match=r"could be 'Art' or 'Ort'.*`target = 'Art'`"):
        TrainingSettings(table=text).build()
    assert shown(text, target=1).classes == ("big", "small")
    assert "'y2', is empty" in shown(table(x=X, z=Z, y2=[""] * N)).question.text
    assert shown(table(digit=COUNT % 3, p1=X, p2=Z, p3=NOISE, p4=Y)).question.key == "target"


def test_a_tiny_table_trains_whole_unless_a_share_is_given():
    xor = TrainingSettings(table="a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    training = xor.replace(l2=0.0).build()
    assert len(training.data.train_targets) == 4
    assert training.objective(1).gradient(training.start) == pytest.approx(0)
    for split in xor.replace(test_fraction=0.25), TrainingSettings(table=xor.table, test_fraction=0.25):
        assert len(split.build().data.test_targets) == 1


def test_a_very_long_cell():
    assert features(table(note=with_value(NAMES, "a" * 140_000, 4), x=X, y=Y)) == ["x"]


def answers(text, key, **given):
    """The settings that each answer to the table's question gives."""
    question = shown(text, **given).question
    assert question.key == key
    return [{key: value} for value in question.answers.values()]


def test_a_label_is_repeated_down_equal_groups_and_otherwise_asked_about():
    def sites(second):
        return table(site=with_value(with_value([""] * N, "north", 0), "south", second), x=X, y=Y)

    assert inputs(sites(15))["site = south"].tolist() == [0] * 15 + [1] * 15
    counts = [inputs(sites(12), **each)["site = south"].sum() for each in answers(sites(12), "fill_down")]
    assert counts == [18, 1]


def statistic(label, function):
    return [label, *(round(function(column.tolist()), 3) for column in (X, Z, Y))]


TOTAL, MEAN = statistic("Итого", sum), statistic("Ø", statistics.mean)
LOWEST, HIGHEST, SPREAD = statistic("lo", min), statistic("hi", max), statistic("s", statistics.stdev)
ROWS = [list(row) for row in zip(NAMES, X, Z, Y, strict=True)]
ABOVE = [
    row
    for part in (slice(0, 7), slice(7, 18), slice(18, N))
    for row in (["Group", *(column[part].sum().round(2) for column in (X, Z, Y))], *ROWS[part])
]


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, TOTAL, HIGHEST],
        [*ROWS, MEAN, SPREAD, LOWEST, HIGHEST],
        [*ROWS, statistic("n", len), LOWEST, statistic("m", statistics.median), TOTAL],
        [*ROWS[:11], TOTAL, *ROWS[11:]],
        ABOVE,
        [*ABOVE, TOTAL],
        [TOTAL, *ABOVE],
        [["", "m", "kg", "s"], *ROWS[:9], ["shop", "x", "z", "y"], ["", "m", "kg", "s"], *ROWS[9:]],
    ],
    ids=range(8),
)
def test_statistics_units_and_repeated_headers_are_no_data(rows):
    assert inputs(table(*rows, shop=[], x=[], z=[], y=[]))["x"].tolist() == X.tolist()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (table(mass=[100, 200, 300, 400, 1000], length=[2, 4, 6, 8, 20]), [4, 5]),
        (table(*ROWS, TOTAL, ["Goal", 5, 6, 17], shop=[], x=[], z=[], y=[]), [N, N + 2]),
    ],
    ids=range(2),
)
def test_a_doubtful_total_is_asked_about(text, rows):
    assert [shown(text, **each).rows for each in answers(text, "totals")] == rows


@pytest.mark.parametrize("marks", [(-999, -888), (1e30, 1e30), (65535, 65535)])
def test_several_marks_or_a_huge_one_in_one_column(marks):
    text = table(x=with_value(with_value(X, marks[0], 3, 7), marks[1], 4, 9), y=Y)
    assert inputs(text)["x"][[3, 4]].tolist() == [np.median(np.delete(X, [3, 4, 7, 9]))] * 2


def test_codes_of_a_survey_are_gaps_but_a_possible_value_is_asked_about():
    scale = COUNT % 5 + 1
    coded = with_value(with_value(scale, 98, 1, 2), 99, 3)
    assert inputs(table(p=coded, q=coded[::-1], y=Y))["q"].max() == 5
    text = table(x=with_value(X, 255, 3, 7), z=with_value(Z, 255, 1, 2), y=Y)
    assert [inputs(text, **each)["x"].max() for each in answers(text, "missing")] == [X.max(), 255]


def test_a_running_number_that_the_classes_follow_is_asked_about():
    passed = with_value(with_value((COUNT > 15).astype(int), 1, 12), 0, 17)
    for text in table(n=COUNT, x=X, y=passed), table(n=(COUNT + 1) // 2, x=X, y=np.sort(KIND)):
        assert [features(text, **each) for each in answers(text, "columns")] == [["n", "x"], ["x"]]
    assert features(table(n=(COUNT + 1) // 2, x=X, y=KIND)) == ["n", "x"]


def test_totals_can_be_kept():
    assert shown(table(["Total", *SUMS], shop=NAMES, x=X, y=Y), totals=False).rows == N + 1


def test_a_rank_may_be_the_target():
    assert answers(table(x=np.sort(X), z=Z, rank=COUNT), "target") == [{"target": "z"}, {"target": "rank"}]


def test_choosing_features_keeps_a_target_that_is_not_last():
    assert shown(table(label=KIND, x=X, z=Z, habitat=PLACE), columns=[2, 4]).target == "label"


def test_numbers_as_names():
    for names in ("2019", "2020", "2021"), ("400", "450", "500"):
        assert shown(table(**dict(zip(names, (X, Z, Y), strict=True)))).names == names
    text = table(**{"2019": 400 * X, "2020": 400 * Z, "2021": 100 * Y})
    assert [shown(text, **each).rows for each in answers(text, "header")] == [N, N + 1]
    assert shown("1,2,3\n2,4,7\n3,5,9\n4,9,12\n").rows == 4


def test_notes_beside_the_table():
    beside = {"": [""] * N, "slope": with_value([""] * N, "offset", 0), "2.1": with_value([""] * N, 0.3, 0)}
    assert shown(table(x=X, z=Z, sales=Y, **beside)).target == "sales"


@pytest.mark.parametrize("mark", ["yes", 1])
def test_an_empty_cell_beside_a_flag_or_rare_events_is_a_value(mark):
    flag = [mark if value > 5 else "" for value in X]
    assert inputs(table(flag=flag, z=Z, y=Y))[f"flag = {mark}"].tolist() == (X > 5).tolist()
    assert shown(table(x=X, z=Z, y=flag)).classes == ("(empty)", str(mark))
    events = with_value(with_value([""] * N, "storm", 3, 4), "fair", 9)
    assert inputs(table(event=events, x=X, y=Y))["event = storm"].sum() == 2


def test_case_is_kept_in_codes():
    assert len(inputs(table(gene=np.resize(["AABB", "AaBb", "aabb"], N), y=Y))) == 3
    assert len(inputs(table(sex=np.resize(["Male", "MALE", "male", "Female"], N), y=Y))) == 1


def test_a_released_file_keeps_its_rows_and_values():
    assert shown(table(*ROWS, TOTAL, shop=[], x=[], z=[], y=[]), fingerprint="").rows == N + 1
    text = table(x=with_value(X, -999, 3, 7), z=with_value(Z, -999, 1, 2), y=Y)
    assert inputs(text, fingerprint="")["x"].min() == -999


def test_a_released_file_keeps_its_columns():
    text = table(years=COUNT, patient=COUNT + 1000, day=45000 + 7 * COUNT, y=1500 * COUNT + NOISE)
    assert features(text, fingerprint="") == ["patient", "day"]
