import tomllib

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

import gdsim
from gdsim.comments import with_comments
from gdsim.files import read_toml, write_toml

COMMENTED = '''\
# For the lecture on Monday.

Title = "Not # a comment"  # shown at the top
description = """
# not a comment either
[[optimizers]]"""
# long enough to settle
STEPS = 50

[Problem]  # the valley
name = 'bowl'
start = [
    # far to the left
    -4,
    1,  # above the floor
]

# the slow one
[[optimizers]]
kind = "sgd"
lr = 0.01  # too small

# the fast one
[[optimizers]]
KIND = "SGD"
lr = 0.09  # near the limit

# the usual choice
[[optimizers]]  # see the paper
kind = "adam"
# the end
'''
INLINE = """\
problem = { name = "bowl" }  # the valley
optimizers = [  # who races
    # the slow one
    { kind = "sgd", lr = 0.01 },
    # the fast one
    { kind = "sgd", lr = 0.09 },
    { kind = "adam" },  # see the paper
]
"""


def resaved(tmp_path, text, order=(0, 1, 2), encoding="utf-8", newline="\n", **changes):
    path = tmp_path / "work.toml"
    path.write_text(text, encoding=encoding, newline=newline)
    experiment = gdsim.load(path)
    optimizers = [experiment.optimizers[one] if isinstance(one, int) else one for one in order]
    experiment = experiment.replace(optimizers=optimizers, **changes)
    experiment.save(path)
    assert gdsim.load(path) == experiment
    saved = path.read_text("utf-8")
    experiment.save(path)
    assert path.read_text("utf-8") == saved
    return saved


def entry_under(comment, saved):
    return tomllib.loads(saved[saved.index(comment) :])["optimizers"][0]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_comments_stay_with_their_keys(tmp_path, encoding, newline):
    saved = resaved(tmp_path, COMMENTED, encoding=encoding, newline=newline, steps=70)
    assert saved.startswith("# For the lecture on Monday.\n\n")
    assert saved.endswith("# the end\n")
    for expected in (
        'title = "Not # a comment"  # shown at the top\n',
        "# long enough to settle\nsteps = 70\n",
        "[problem]  # the valley\n",
        "# far to the left\n# 1,  # above the floor\nstart = [",
        "lr = 0.01  # too small\n",
        "lr = 0.09  # near the limit\n",
        '# the usual choice\n[[optimizers]]  # see the paper\nkind = "adam"',
    ):
        assert expected in saved
    assert saved.count("not a comment either") == 1


@pytest.mark.parametrize("text", [COMMENTED, INLINE], ids=["tables", "inline"])
@pytest.mark.parametrize("order", [(1, 2), (2, 1, 0), (gdsim.SGD(lr=0.5), 0, 1, 2)])
def test_comments_follow_an_optimizer_that_moves(tmp_path, text, order):
    saved = resaved(tmp_path, text, order)
    assert entry_under("# the fast one", saved)["lr"] == 0.09
    assert '  # see the paper\nkind = "adam"' in saved
    assert all(line[line.index("# ") :] in saved for line in text.splitlines()[8:] if "# " in line)
    assert "[problem]  # the valley" in saved


def test_comments_stay_on_an_edited_optimizer(tmp_path):
    saved = resaved(tmp_path, COMMENTED, (gdsim.SGD(lr=0.02), 1, 2))
    assert entry_under("# the slow one", saved)["lr"] == 0.02
    assert "lr = 0.02  # too small" in saved


def test_a_comment_whose_key_is_gone_comes_last_with_its_line(tmp_path):
    saved = resaved(tmp_path, COMMENTED, (gdsim.Lion(), 1, 2), title="")
    assert saved.endswith(
        '\n\n# Title = "Not # a comment"  # shown at the top\n'
        "# the slow one\n# [[optimizers]]\n# lr = 0.01  # too small\n# the end\n"
    )


TRICKY = st.text("#[]{}=\"'\\.,\n\r\x00\u2028 a1", max_size=12)
VALUES = st.recursive(
    TRICKY | st.integers(0, 9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=150, deadline=None)
@given(st.dictionaries(TRICKY, VALUES, max_size=4), st.lists(TRICKY, max_size=6))
def test_no_old_text_changes_the_data(data, pieces):
    new = tomli_w.dumps(data)
    for old in ("".join(pieces), new.replace("\n", " # note\n")):
        merged = with_comments(new, old)
        assert tomllib.loads(merged) == data
    assert merged.count("# note") == new.count("\n")


def test_large_values_are_saved_with_comments(tmp_path):
    path = tmp_path / "large.toml"
    data = {"points": [[n / 7, -n * 1e-9, 1] for n in range(2000)], "table": 'a#,"b"\r\n' * 50_000, "k": 1}
    path.write_text(tomli_w.dumps(data).replace("k = 1", "k = 1  # one"))
    write_toml(path, data)
    assert read_toml(path) == data
    assert path.read_text().endswith("k = 1  # one\n")


def test_a_file_too_large_to_open_again_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr("gdsim.files.MAX_TOML_BYTES", 100)
    with pytest.raises(gdsim.InputError, match="over the limit"):
        write_toml(tmp_path / "large.toml", {"table": "a" * 100})
    assert not list(tmp_path.iterdir())
