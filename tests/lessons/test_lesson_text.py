import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdsim.errors import InputError
from gdsim.lessons import paragraphs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" \n", []),
        ("one\n  line\n \n\ntwo", [[("text", "one line")], [("text", "two")]]),
        ("so $$ a^* $$ and $b^*$", [[("text", "so"), ("display", "a^*"), ("text", "and "), ("math", "b^*")]]),
        ("$a$$b$", [[("math", "a"), ("math", "b")]]),
        ("**at $f^*$** *no*", [[("bold", "at "), ("math", "f^*"), ("text", " "), ("italic", "no")]]),
        (r"2 * 3 * 4 costs \$5 \*each\*", [[("text", "2 * 3 * 4 costs $5 *each*")]]),
        ("<b>a &amp; b</b>", [[("text", "<b>a &amp; b</b>")]]),
    ],
)
def test_spans(text, expected):
    assert paragraphs(text) == expected


@pytest.mark.parametrize("text", ["costs $5", "$$x$", "$x$$", "$a\n\nb$", "$ $", "**$5**"])
def test_a_lone_dollar_is_refused(text):
    with pytest.raises(InputError, match="unbalanced"):
        paragraphs(text)


@pytest.mark.parametrize("text", ["$\beta$", "$\frac12$", "$\rho$", "$\theta$", "$\nabla f$"])
def test_latex_in_double_quotes_is_noticed(text):
    with pytest.raises(InputError, match="single quotes"):
        paragraphs(text)


@given(st.text(" \n$*\\ab", max_size=40))
def test_no_letter_is_lost_or_moved(text):
    try:
        found = [span for paragraph in paragraphs(text) for span in paragraph]
    except InputError:
        assert "$" in text
    else:
        assert all(span.text for span in found)
        assert [c for span in found for c in span.text if c.isalpha()] == [c for c in text if c.isalpha()]
