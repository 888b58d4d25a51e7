"""Reading, writing and describing an optimizer's settings."""

import tomllib

import pytest
import tomli_w
from pydantic import ValidationError

from gdsim import optimizers
from gdsim.errors import InputError
from gdsim.optimizers import Adam, parse_optimizer
from gdsim.optimizers.registry import BUILT_IN
from tests.optimizers.objectives import VARIANTS, name_of


@pytest.mark.parametrize("optimizer", VARIANTS, ids=name_of)
def test_settings_survive_toml(optimizer):
    assert not {"label", "style", "until", "earlier"} & set(optimizer.to_data())
    branched = optimizer.branch(3).replace(lr=0.5).branch(9).replace(label="Mine", style=2, enabled=False)
    data = tomllib.loads(tomli_w.dumps(branched.to_data()))
    assert next(iter(data)) == "kind"
    assert set(data) == {"kind", *type(optimizer).model_fields} - {"until"}
    assert parse_optimizer(data) == branched


@pytest.mark.parametrize("rule", BUILT_IN.values())
def test_every_rule_describes_itself(rule):
    assert all([rule.title, rule.idea, rule.paper, rule.family != "Your own"])
    assert getattr(optimizers, rule.__name__) is rule
    assert rule.__name__ in optimizers.__all__
    assert rule.controls()[0].name == "lr"
    numbers = [control for control in rule.controls() if not control.choices]
    assert len({control.symbol for control in numbers}) == len(numbers)
    for control in numbers:
        assert all([control.title, control.help, control.symbol])
        assert control.span[0] <= control.default <= control.span[1]
        for end in control.span:
            rule(**{control.name: end})
        for beyond in (-1, 10**13, float("nan"), True):
            with pytest.raises(InputError, match=control.name):
                rule.parse({control.name: beyond})


def test_letter_case_is_free():
    assert parse_optimizer({"Kind": "ADAM", "LR": 1, "schedule": "Cosine"}) == Adam(lr=1, schedule="cosine")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"kind": "adamm"}, "did you mean 'adam'.*--plugin"),
        ({"lr": 1}, "one kind"),
        (3, "one kind"),
        ({"kind": "adam", "until": 3}, "'until' belongs only"),
    ],
)
def test_a_table_that_is_no_optimizer(given, message):
    with pytest.raises(InputError, match=message):
        parse_optimizer(given)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"beta": 0.5}, "did you mean 'beta"),
        ({"label": "a\nb"}, "printable"),
        ({"label": "a" * 81}, "at most 80"),
        ({"style": 65}, "64"),
        ({"earlier": [{}]}, "at least 1"),
        ({"earlier": [{"until": 4}, {"until": 4}]}, "above that"),
        ({"earlier": [{"until": 4, "earlier": [{"until": 2}]}]}, "of its own"),
        ({"earlier": [{"until": n} for n in range(1, 102)]}, "at most 100"),
        ({"earlier": [{"until": 4, "beta1": 1}]}, "earlier.0.beta1"),
    ],
)
def test_faulty_settings_keep_their_paths(settings, message):
    with pytest.raises(ValidationError, match=message):
        parse_optimizer({"kind": "adam"} | settings)
