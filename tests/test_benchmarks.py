import json
import subprocess
import sys
from pathlib import Path

import pytest

from evtcefr.model_store.ready import ready_model
from tests import tiny

# What evtcefr installs beyond torch, transformers, numpy, pyarrow and what those bring with them.
ABSENT = (
    "ray deepspeed py3langid scipy matplotlib psutil pydantic chardet xlsxwriter python_calamine onnx "
    "peft sentencex sklearn pdfplumber pyreadstat docx"
)


def run_bare(module, arguments):
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({ABSENT.split()}))\n"
        f"from benchmarks.{module} import main; sys.exit(main({arguments}))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_the_gpu_check_runs_on_a_bare_machine(tmp_path):
    run_bare("gpu_check", ["--tiny", "--out", str(tmp_path / "result.json")])
    result = json.loads((tmp_path / "result.json").read_text())
    for name, ways in {"evt": 3, "cefr": 3, "evt-fast@1": 3, "cefr@1": 1, "cefr-reading@1": 1}.items():
        for kind in ("agreement", "training_step"):
            assert result[name][kind]["fp32"]["error"] < result[name][kind]["bf16"]["error"]
        assert len(result[name]["speed"]) == ways


@pytest.mark.parametrize("name", ["evt@1", "evt-fast@1", "cefr@1", "cefr-reading@1"])
def test_the_gpu_check_has_the_shape_of_each_ready_model(name):
    from benchmarks.subjects import _SIZES, SHAPES

    config = json.loads(Path(ready_model(name).location, "config.json").read_text())
    shape = SHAPES["evt" if name == "evt@1" else name]
    assert shape.sizes == tuple(config[size] for size in _SIZES)
    assert (shape.architecture, shape.pooled_layers) == (config["model_type"], config.get("pooled_layers"))


def test_the_gpu_check_fails_a_wrong_forward_pass(cefr_model, monkeypatch):
    from benchmarks import gpu_check

    monkeypatch.setattr("evtcefr.encoders.attention._masked_bias", lambda *_: None)
    for check in (gpu_check.agreement, gpu_check.training_step):
        found = check(cefr_model, "cefr", tiny.sentences(16, longest=8), "cpu")
        assert not any(each["passed"] for each in found.values())


def test_the_speed_benchmark_times_equal_results(capsys, monkeypatch):
    from benchmarks.speed import main

    monkeypatch.setattr("benchmarks.runtimes.find_spec", lambda _: None)
    main(["cefr", "--random", "tiny", "--count", "40", "--rounds", "1"])
    rows = [
        line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines() if " | fp32 | " in line
    ]
    assert [row[0] for row in rows] == ["the published code", "transformers, sorted", "evtcefr"]
    assert all(float(row[-2]) < 1e-4 for row in rows)
