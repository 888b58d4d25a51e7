"""Workbooks, ARFF and libsvm."""

import zipfile

import numpy as np
import openpyxl
import pytest
from openpyxl.styles import Font
from sklearn.datasets import dump_svmlight_file

from gdsim.errors import InputError
from gdsim.problems.training import TrainingSettings

ROWS = [["north", 1.5, 2.5], [None, 3.5, 1.5], [None, 2.5, 7.5], ["south", 4.5, 3.5], [None, 0.5, 6.5]]
UNMERGED = [[1.5, 0], [3.5, 0], [2.5, 0], [4.5, 1], [0.5, 1]]
ARFF = """% Days
@RELATION weather
@attribute 'wind speed' numeric
@attribute\tsky {clear, 'très gris'}
@attribute level {1, 2, 3}
@attribute play {yes, no}
@data
1.5, clear, 1, yes
?, 'très gris', 2, no
% A comment
4.5, clear, 3, no
{0 2.5, 1 'très gris'}
"""


def read(path):
    data = TrainingSettings(file=str(path), standardize=False, test_fraction=0.0).build().data
    return data, data.train_inputs[np.argsort(data.row_numbers)].tolist()


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().create_sheet("Sites")
    for row in [[], ["A title"], ["site", "x", "y"], *ROWS]:
        sheet.append([None, *row])
    for cells in "B2:D2", "B4:B6", "B7:B8":
        sheet.merge_cells(cells)
    return sheet


def test_merged_cells_and_a_formatted_cell_far_away(tmp_path, sheet):
    sheet["CV1048576"].font = Font(bold=True)
    sheet.parent.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx")[1] == UNMERGED


def test_merged_cells_in_ods(tmp_path):
    def cell(value):
        if isinstance(value, float):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        span = f'table:number-rows-spanned="{ {"north": 3, "south": 2}.get(value, 1) }"'
        text = (
            f'<table:table-cell office:value-type="string" {span}><text:p>{value}</text:p></table:table-cell>'
        )
        return text if value else "<table:covered-table-cell/>"

    rows = ("".join(map(cell, row)) for row in [["site", "x", "y"], *ROWS])
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="A">{body}</table:table>'
        archive.writestr("content.xml", f"<office:document {' '.join(spaces)}>{table}</office:document>")
    assert read(tmp_path / "a.ods")[1] == UNMERGED


def test_formulas_that_were_never_calculated(tmp_path, sheet):
    sheet["E3"] = "double"
    for row in range(4, 9):
        sheet[f"E{row}"] = f"=2*D{row}"
    sheet.parent.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="'double' holds formulas with no saved result"):
        read(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_arff(tmp_path, encoding, newline):
    (tmp_path / "a.arff").write_text(ARFF, encoding, newline=newline)
    data, values = read(tmp_path / "a.arff")
    assert data.input_names == ("wind speed", "sky = très gris", "level = 1", "level = 2", "level = 3")
    assert values == [[1.5, 0, 1, 0, 0], [2.5, 1, 0, 1, 0], [4.5, 0, 0, 0, 1], [2.5, 1, 1, 0, 0]]
    assert (data.target_name, data.classes) == ("play", ("no", "yes"))


def test_arff_dates_and_declared_words(tmp_path):
    head = "@relation r\n@attribute 'a b' DATE y-M-d\n@attribute g {null, NA}\n@attribute y real\n@data\n"
    (tmp_path / "a.arff").write_text(
        head + "2020-01-01,null,1\n2020-01-02,NA,2\n2020-01-03,NA,3\n2020-01-04,?,4"
    )
    data, values = read(tmp_path / "a.arff")
    assert (data.input_names, values) == (("g = null",), [[1], [0], [0], [0]])


def test_zeros_that_libsvm_leaves_out_are_values(tmp_path):
    inputs = [[100 + i, 200 + i] if i % 4 else [0, 0] for i in range(16)]
    dump_svmlight_file(np.array(inputs), np.arange(16) % 2, str(tmp_path / "a"), zero_based=False)
    assert read(tmp_path / "a")[1] == inputs


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm(tmp_path, zero_based):
    inputs = [[0, 1.5, 0], [2.25, 0, -1e-7], [0, 0, 0], [1, 3, 4]]
    dump_svmlight_file(
        np.array(inputs), [1, -1, 1, -1], str(tmp_path / "a"), zero_based=zero_based, comment="A"
    )
    data, values = read(tmp_path / "a")
    assert (values, data.classes) == (inputs, ("-1", "1"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF.replace("4.5", "much"), "not an ARFF file.*line 11"),
        (ARFF.replace("numeric", "relational"), "line 3, .*relational.*should be numeric"),
        ("1 1:2 2:3\n0 2:x\n", "not a libsvm file"),
        ("1 1:2\n0 900000:1\n", "columns are more than the limit"),
    ],
    ids=range(4),
)
def test_damaged_files(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.txt")
