import pytest

from gdsim.problems.training import TrainingSettings, preview


@pytest.mark.parametrize("separator", [";", "\t", "|"])
@pytest.mark.parametrize("header", [True, False])
def test_one_column_of_decimal_commas_is_not_cut_in_two(separator, header):
    rows = [[f"{row},{row % 9 + 1}5", "xyz"[row % 3], "AB"[row % 2]] for row in range(40)]
    table = "\n".join(map(separator.join, [["size", "colour", "kind"]] * header + rows))
    shown = preview(TrainingSettings(table=table))
    assert (shown.separator, shown.decimal, shown.rows, shown.classes) == (separator, ",", 40, ("A", "B"))


def test_semicolons_inside_a_column_do_not_outvote_commas():
    table = "a,tags,kind\n" + "\n".join(f"{row}.5,{'xy'[row % 2]};z,{'AB'[row % 2]}" for row in range(40))
    assert preview(TrainingSettings(table=table)).separator == ","
