import json
import subprocess
import sys
from pathlib import Path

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
    for task in ("evt", "cefr"):
        for kind in ("agreement", "training_step"):
            assert result[task][kind]["fp32"]["error"] < result[task][kind]["bf16"]["error"]
        assert len(result[task]["speed"]) == 3


def test_the_gpu_check_fails_a_wrong_forward_pass(cefr_model, monkeypatch):
    from benchmarks import gpu_check

    monkeypatch.setattr("evtcefr.encoders.packed.PackedEncoder._attention_bias", lambda *_: None)
    for check in (gpu_check.agreement, gpu_check.training_step):
        assert not check(cefr_model, "cefr", tiny.sentences(16, longest=8), "cpu")["fp32"]["passed"]


def test_the_speed_benchmark_times_equal_results(capsys, monkeypatch):
    from benchmarks.speed import main

    monkeypatch.setattr("benchmarks.runtimes.find_spec", lambda _: None)
    main(["cefr", "--random", "tiny", "--count", "40", "--rounds", "1"])
    rows = [
        line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines() if " | fp32 | " in line
    ]
    assert [row[0] for row in rows] == ["the published code", "transformers, sorted", "evtcefr"]
    assert all(float(row[-2]) < 1e-4 for row in rows)
