import csv
import json
from pathlib import Path

import numpy as np
from pytest import approx


def test_basins(gdsim):
    line = "basins himmelblau --size 16 --optimizer nesterov"
    result = json.loads(gdsim(f"{line} --json -o map.npz").out)
    assert len(result["minima"]) == 4
    assert sum(m["share"] for m in result["minima"]) + result["diverged"] + result["unsettled"] == approx(1)
    with np.load("map.npz") as saved:
        assert saved["labels"].shape == (16, 16)
    assert gdsim(line).out.count("minimum at") == 4


def test_a_sweep_s_table_holds_the_stability_limit(gdsim):
    ranges = "--vary lr=0.02:0.18:3:linear --vary momentum=0:0.5:2"
    assert "6 runs, of which 4 diverged" in gdsim(f"sweep classic-momentum {ranges} -o cells.csv").out
    with Path("cells.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            assert row["diverged"] == str(float(row["lr"]) > 2 * (1 + float(row["momentum"])) / 40)


def test_a_sweep_takes_its_ranges_from_the_file_s_view(gdsim):
    Path("e.toml").write_text('[problem]\n[[optimizers]]\nkind = "sgd"\n[view]\nvary = ["lr=0.01:1:3"]')
    assert json.loads(gdsim("sweep e.toml --json").out)["diverged"] == [[False, True, True]]
    assert gdsim("sweep e.toml").out.count("diverged") == 3


def test_compare(gdsim):
    line = "compare classic-momentum --seeds 2"
    result, table = json.loads(gdsim(f"{line} --json").out), gdsim(line).out
    first, second = result["rows"]
    assert (first["rank"], second["rank"]) == (1, 1) and second["score_low"] < first["score_high"] + 1e-9
    assert table.count("=1") == 2
    assert result["budget"] in table and result["ranking"] in table
    assert f"{result['rows'][0]['tuned']['lr']:.6g}" in table
