import json


def test_diagnose_prints_a_report_or_json(gdsim):
    (found,) = json.loads(gdsim("diagnose classic-rmsprop --json").out)["runs"]
    keys = "label status cause reason loss fix loss_with_fix sharpness dead_units"
    assert list(found) == keys.split()
    assert found["fix"] == {"optimizer": {"lr": 0.3}, "problem": {}}
    report = gdsim("diagnose classic-rmsprop")
    assert report.status == 0
    assert f"RMSprop: The learning rate is too large. {found['reason']}" in report.out
