import subprocess
import sys
from pathlib import Path

# What evtcefr installs beyond torch, transformers, numpy, pyarrow and what those bring with them.
ABSENT = (
    "ray deepspeed py3langid scipy matplotlib psutil pydantic chardet xlsxwriter python_calamine onnx "
    "peft sentencex sklearn"
)


def test_the_speed_benchmark_runs_on_a_bare_machine_and_times_equal_results():
    arguments = ["cefr", "--random", "tiny", "--count", "40", "--rounds", "1"]
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({ABSENT.split()}))\n"
        f"from benchmarks.speed import main; main({arguments})"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines() if " | fp32 | " in line]
    assert [row[0] for row in rows] == ["the card's way", "transformers, sorted", "evtcefr"]
    assert all(float(row[-2]) < 1e-4 for row in rows)
