import json


def test_diagnose_prints_a_report_or_json(gdsim):
    (found,) = json.loads(gdsim("diagnose classic-rmsprop --json").out)["runs"]
    keys = "label status cause reason loss fix loss_with_fix sharpness dead_units"
    assert list(found) == keys.split()
    assert found["fix"] == {"optimizer": {"lr": 0.3}, "problem": {}}
    report = gdsim("diagnose classic-rmsprop")
    assert report.status == 0
    assert f"RMSprop: The learning rate is too large. {found['reason']}" in report.out


def test_a_table_is_diagnosed_with_its_chosen_target(gdsim, tmp_path):
    (tmp_path / "a.csv").write_text("y,x\n" + "\n".join(f"{(x / 7) ** 2},{x / 7}" for x in range(-30, 30)))
    runs = json.loads(gdsim("diagnose a.csv --target y --json").out)["runs"]
    assert (runs[0]["cause"], runs[0]["fix"]["problem"]) == ("underfitting", {"degree": 2})
