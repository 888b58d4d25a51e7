import pytest

from gdsim.problems.training import TrainingSettings, preview


@pytest.mark.parametrize("separator", [";", "\t", "|", " "])
@pytest.mark.parametrize("header", [True, False])
def test_one_column_of_decimal_commas_is_not_cut_in_two(separator, header):
    rows = [[f"{row},{row % 9 + 1}5", "xyz"[row % 3], "AB"[row % 2]] for row in range(40)]
    table = "\n".join(map(separator.join, [["size", "colour", "kind"]] * header + rows))
    shown = preview(TrainingSettings(table=table))
    assert (shown.separator, shown.decimal, shown.rows, shown.classes) == (separator, ",", 40, ("A", "B"))


def test_semicolons_inside_a_column_do_not_outvote_commas():
    table = "a,tags,kind\n" + "\n".join(f"{row}.5,{'xy'[row % 2]};z,{'AB'[row % 2]}" for row in range(40))
    assert preview(TrainingSettings(table=table)).separator == ","


def test_a_unit_after_a_space_does_not_make_a_decimal_comma():
    shown = preview(TrainingSettings(table="\n".join(f"{row % 7},{row} kg" for row in range(20))))
    assert (shown.separator, shown.decimal, shown.rows) == (",", ".", 20)


@pytest.mark.parametrize("line", ["sep=,", '"sep=,"', "SEP=,,"])
def test_excels_first_line_names_the_separator_and_counts_as_a_row(line):
    table = f"{line}\r\n" + "a;b;c,1,A\r\nd;e;f,2,B\r\n" * 10
    shown = preview(TrainingSettings(table=table))
    assert (shown.separator, shown.rows, shown.classes) == (",", 20, ("A", "B"))
    assert "Skipped" not in " ".join(shown.report)
    assert "row 22," in preview(TrainingSettings(table=table + "a;b;c,oops,A")).error


HEADLESS = "".join(f"{row}.5,{('cat', 'dog')[row % 2]}\n" for row in range(20))


def test_a_gap_in_the_first_row_does_not_make_it_a_title():
    assert preview(TrainingSettings(table=",cat\n" + HEADLESS)).rows == 21


@pytest.mark.parametrize("stray", ["about 3", "#oops"])
def test_a_stray_word_in_the_first_row_does_not_make_it_a_header(stray):
    table = f"{stray},cat\n" + HEADLESS
    assert f"row 1, column 1: '{stray}'" in preview(TrainingSettings(table=table)).error
    assert preview(TrainingSettings(table=table, header="yes")).rows == 20


def test_one_line_of_numbers_does_not_outvote_a_table_of_words():
    table = "sky,play\n" + "sun,yes\nrain,no\n" * 10 + "3;4\n"
    assert preview(TrainingSettings(table=table)).separator == ","
