"""Tables as people bring them: read right, or refused with the cause."""

import hashlib

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gdsim.data.limits import MAX_ROWS
from gdsim.errors import InputError
from gdsim.problems.training import TrainingSettings, preview

PLAIN = "mass,span,kind\n1.5,20,cat\n2.25,-30,dog\n3.5,1400,cat\n0.75,50,dog\n"
VALUES = [[1.5, 20], [2.25, -30], [3.5, 1400], [0.75, 50]]
BODY = PLAIN.partition("\n")[2]


def read(**given):
    return TrainingSettings.parse({"standardize": False, "test_fraction": 0.0} | given).build(0).data


def values(data):
    return data.train_inputs[np.argsort(data.row_numbers)].tolist()


def long_table(*last_rows):
    return "\n".join(["x,z,y", *(f"{i / 8},{i % 5},{i % 2}" for i in range(3000)), *last_rows])


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        BODY,
        PLAIN.replace(",", ";").replace(".", ","),
        BODY.replace(",", ";").replace(".", ","),
        BODY.replace(",", " ").replace(".", ","),
        PLAIN.replace(",", ";").replace(".", ",").replace("1400", "1.400"),
        PLAIN.replace("1400", '"1,400"').replace("-", "−").replace("20", "$20"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " | "),
        PLAIN.replace(",", " \t  ").replace("\n", " \n  "),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\r\n\r\n,,\r\n"),
        PLAIN.replace("\n", ",\n"),
        "mass,span,kind\n" + BODY.replace("\n", ",\n"),
        "mass,span,kind,\n" + BODY,
        "\ufeff" + PLAIN,
        "Pets\nWeighed in May, by the vet\n\n" + PLAIN,
        "Pets,,\n,,\n" + PLAIN + ",,\nSource: the vet,,\n",
        "Our four pets\n" + PLAIN.replace(",", " "),
        "# mass span kind\n" + BODY.replace(",", " "),
        PLAIN.replace("3.5", "# again\n3.5") + "Total,1440,\n",
        PLAIN.replace("kind\n", "kind\nkg,cm,name\n"),
        "0,1,kind\n" + BODY,
        "mass,span,kind\n1.5 kg,20cm,cat\n2.25 kg,-30cm,dog\n3.5 kg,1400cm,CAT\n0.75 kg,50cm,dog.\n",
        "mass span kind\n"
        + "".join(f'"{i}" {row}\n' for i, row in enumerate(BODY.split())).replace(",", " "),
    ],
)
def test_one_table_in_many_forms(text):
    data = read(table=text)
    assert (values(data), data.classes) == (VALUES, ("cat", "dog"))


@pytest.mark.parametrize(
    ("encoding", "name", "labels"),
    [
        ("utf-8-sig", "種類", ("犬", "猫")),
        ("utf-16", "Größe", ("groß", "klein")),
        ("cp1252", "Catégorie", ("réussi", "échec")),
        ("cp1252", "Größe", ("groß", "klein")),
        ("cp1252", "Edad", ("año", "niño")),
        ("cp1252", "Niveau", ("très", "élevé")),
        ("utf-8", "Name", ("Fië Béfä-Guçräfô", "dog")),
        ("utf-8", "Job", ("Duro 👨‍🔧 ✅", "none yet")),
        ("utf-8", "Log", ("\x1b[32mup\x1b[0m", "down")),
        ("cp1251", "Порода", ("кошка", "собака")),
        ("cp932", "動物の種類", ("小さい犬", "白い猫")),
        ("cp874", "ประเภทสัตว์", ("สุนัข", "แมวบ้าน")),
    ],
)
def test_encodings(tmp_path, encoding, name, labels):
    text = PLAIN.replace("kind", name).replace("cat", labels[0]).replace("dog", labels[1])
    (path := tmp_path / "pets.csv").write_bytes(text.encode(encoding))
    for chosen in ("auto", encoding):
        data = read(file=str(path), target=name.upper(), encoding=chosen)
        assert (values(data), data.classes, data.target_name) == (VALUES, labels, name)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Read me"
    sheet = book.create_sheet("Pets")
    for row in [[], ["Pets"], [], ["mass", "span", "kind"], *([*v, i % 2] for i, v in enumerate(VALUES))]:
        sheet.append(row)
    book.save(path := str(tmp_path / "pets.xlsx"))
    data = read(file=path)
    assert (values(data), data.classes, sorted(data.row_numbers)) == (VALUES, ("0", "1"), [5, 6, 7, 8])
    assert values(read(file=path, sheet="pets", decimal=",")) == VALUES
    with pytest.raises(InputError, match="no table in that sheet"):
        read(file=path, sheet=1)
    sheet["Z1000000"] = sheet["ZZ1"] = 1
    book.save(path)
    with pytest.raises(InputError, match="cells in a sheet are more than the limit"):
        read(file=path)


def test_gaps_are_filled_and_only_rows_without_a_target_dropped():
    data = read(table="x,colour,y\n1,red,a\nNA,red,b\n3,?,a\n8,blue,b\n,red,a\n100,red,\n")
    assert values(data) == [[1, 1], [3, 1], [3, 1], [8, 0], [3, 1]]
    assert data.report == (
        "Dropped 1 row with no 'y': 7.",
        "Filled 2 missing values of 'x' with the training rows' median, 3.",
        "Filled 1 missing value of 'colour' with the training rows' commonest, 'red'.",
    )


def test_roles_are_shown_and_can_be_overruled():
    rows = (
        f"{i},{900 - 7 * i},note {i},2024-01-0{i % 3 + 1},5,{i % 3},{i % 4 / 3},{i % 2}" for i in range(30)
    )
    table = "\n".join([",PatientID,comment,day,site,ward,dose,y", *rows])
    shown = preview(TrainingSettings(table=table))
    assert [column.reason or column.role for column in shown.columns] == [
        "row names", "an ID", "free text or IDs", "dates or times", "constant", "number", "number", "target",
    ]  # fmt: skip
    assert len(shown.report) == 5
    data = read(table=table, columns=["patientid", 6], categorical=["ward"])
    assert data.input_names == ("PatientID", "ward = 0", "ward = 1", "ward = 2")


def test_a_counting_column_is_kept_when_it_is_the_only_feature():
    data = read(table="day,height\n" + "".join(f"{i},{i * 1.5}\n" for i in range(20)))
    assert (data.input_names, data.task) == (("day",), "regression")


def test_the_model_settles_what_a_few_whole_numbers_are():
    table = "x,grade\n" + "".join(f"{i / 3},{i % 4}\n" for i in range(20))
    assert read(table=table).classes == ("0", "1", "2", "3")
    assert read(table=table, model="linear").task == "regression"


def test_words_that_only_look_like_notes_or_other_spellings():
    data = read(table="grade,gene,y\naverage,Aa,1\ngood,AA,0\ngood,aa,1\naverage,aa,0\n")
    assert (data.rows, data.input_names) == (4, ("grade = good", "gene = AA", "gene = Aa", "gene = aa"))


def test_a_long_table_is_exact():
    data = read(table=long_table("?,4,1", "", "1e-3,0,0", "Source: a survey"))
    assert [row[0] for row in values(data)] == [*(i / 8 for i in range(3000)), 1499 / 8, 0.001]
    assert data.row_numbers.max() == 3004


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (PLAIN.replace("-30", "thirty"), "row 3, column 'span': 'thirty' is not a number"),
        (PLAIN.replace("-30", "inf"), "row 3, column 'span': 'inf' is beyond"),
        (PLAIN.replace("-30", "1_0"), "row 3, column 'span'"),
        (PLAIN.replace("2.25", '"2,25"'), "row 3, column 'mass': '2,25' does not have the table's decimal"),
        (PLAIN.replace("-30,", ""), "row 3 has 2 values, but the table has 3 columns"),
        (PLAIN.replace(".", ","), "row 1 has 3 values, but the table has 4 columns"),
        (PLAIN.replace("dog", '"dog', 1), "row 3 has a stray or unclosed quotation mark"),
        (PLAIN.replace("1.5,20", "light,short"), "row 2, column 'mass': 'light'"),
        (BODY.replace("20", "twenty"), "row 1, column 2: 'twenty'"),
        ("x;y\n1,234;a\n5,678;b\n", "row 2, column 'x': '1,234' could be 1234 or 1.234"),
        (long_table("oops,1,1"), "row 3002, column 'x': 'oops'"),
        (long_table("1,1,yes"), "row 3002, column 'y': 'yes'"),
        (long_table("1,1,1,1"), "row 3002 has 4 values"),
        (PLAIN.replace("dog", "cat").replace("kind", "class"), "fewer than two classes"),
        ("x\n1\n2\n", "at least two columns"),
        ("x,y\n", "no rows"),
        ("\n\n", "empty"),
    ],
    ids=lambda text: repr(text[-25:]),
)
def test_doubt_is_refused_with_its_place(table, message):
    with pytest.raises(InputError, match=message):
        read(table=table)


def test_a_preview_shows_a_table_whose_target_is_wrong():
    shown = preview(TrainingSettings(table=PLAIN.replace(",", ";"), target="kinds"))
    assert "did you mean 'kind'" in shown.error
    assert (shown.separator, shown.decimal, shown.header, shown.rows) == (";", ".", True, 4)
    assert (shown.names, shown.first_rows[0]) == (("mass", "span", "kind"), ("1.5", "20", "cat"))


def test_a_changed_file_is_read_again_and_reported(tmp_path):
    (path := tmp_path / "pets.csv").write_text(PLAIN)
    saved = {"file": str(path), "fingerprint": hashlib.sha256(path.read_bytes()).hexdigest()[:16]}
    assert read(**saved).report == ()
    path.write_text(PLAIN + "9,9,cat\n")
    assert read(**saved).rows == 5 and "has changed" in read(**saved).report[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1,2\n" * (MAX_ROWS + 1000), "limit of 2,000,000 rows"),
        (b"1," * 600_000, "line is longer"),
        (bytes(range(256)) * 20, "not a text table"),
        (b"PK\x03\x04 broken", "not a workbook"),
        (None, "cannot read"),
    ],
    ids=range(5),
)
def test_unusable_files(tmp_path, content, message):
    path = tmp_path / "data.csv"
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(file=str(path))


CELLS = st.sampled_from(
    [
        "",
        " ",
        "1",
        "2",
        "0",
        "3.5",
        "1,5",
        "1,234",
        "1e99",
        "1e999",
        "NA",
        "-",
        "a",
        "b",
        "id",
        '"',
        "#",
        "é",
        "5%",
    ]
)
TABLES = st.builds(
    lambda rows, separator: "\n".join(map(separator.join, rows)),
    st.integers(1, 4).flatmap(lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n + 1), max_size=8)),
    st.sampled_from(",; \t"),
)


@settings(max_examples=500, suppress_health_check=list(HealthCheck))
@given(
    content=st.one_of(TABLES.map(str.encode), TABLES.map(str.encode), st.binary()),
    options=st.fixed_dictionaries(
        {},
        optional={
            "header": st.booleans(),
            "target": st.integers(1, 2),
            "categorical": st.just([1]),
            "task": st.sampled_from(["classification", "regression"]),
        },
    ),
)
def test_any_file_gives_a_result_or_a_message(tmp_path, content, options):
    (path := tmp_path / f"{hash(content)}.csv").write_bytes(content)
    chosen = TrainingSettings(file=str(path), **options)
    shown = preview(chosen)
    if shown.error:
        with pytest.raises(InputError):
            chosen.build(0)
    else:
        training = chosen.build(0)
        assert np.isfinite(training.measure(training.start).loss) and training.data.rows == shown.rows
