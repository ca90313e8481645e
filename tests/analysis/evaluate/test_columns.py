"""Comparing two columns of labels."""

import json
import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.card import PREDICTED, REFERENCE
from evtcefr import evaluate
from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.tables.opening import read_table
from evtcefr.tables.writing import write_table
from evtcefr.tasks import CEFR, EVT

LEVELS = {"label": ["A1", "A2", "B1", "B2", "B2", "C1"], "tool": ["A1", "B1", "B1", "B2", "A2", "C1"]}
TWO = ("--task", "cefr", "--predicted-column", "tool")


def test_the_command_gives_the_cards_figures_without_importing_torch_or_ray(save, out):
    written = np.array(["attainment value", "Cost", "EX", "intrinsic_value", " other ", "Utility-Value"])
    source = save({"Human coder": written[REFERENCE], "Model": np.array(EVT.labels)[PREDICTED]})
    script = (
        "import atexit, sys; from evtcefr.cli import main;"
        "atexit.register(lambda: print('imported', {'torch', 'ray'} & set(sys.modules))); main()"
    )
    arguments = ["evaluate", source, "--task", "evt", "--predicted-column", "model", "--out", out]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    assert "imported set()" in done.stdout

    figures = json.loads((out / "metrics.json").read_text())
    assert (figures["n"], figures["intervals"]["resamples"]) == (1295, 10_000)
    kappa = figures["metrics"]["kappa"]
    assert [kappa["value"], kappa["low"], kappa["high"]] == pytest.approx([0.712, 0.684, 0.740], abs=0.005)
    interval = f"[{kappa['low']:.3f}, {kappa['high']:.3f}]"
    assert f"0.712   {interval}" in done.stdout
    assert (
        "κ was .71 (95% CI [.68, .74]), which Landis and Koch (1977) call substantial" in figures["methods"]
    )
    assert re.search(r"reference gave a construct +1,046 +0.752 +0.751 +0.802 +0.826\n", done.stdout)
    assert {file.name for file in out.glob("[!.]*")} == {
        "metrics.json",
        "report.html",
        "predictions.csv",
        "table.docx",
    }


def test_levels_as_people_write_them_give_the_same_figures(save, run):
    clean = run(save(LEVELS), *TWO).figures
    written = save(
        {"label": ["a1", "A2+", " b1", "B2", "b2+", "C1"], "tool": [1, 3, 3, 4, 2, 5]}, "rows.xlsx"
    )
    assert run(written, *TWO, "--level-base", 1).figures["metrics"] == clean["metrics"]
    assert clean["metrics"]["mae"]["value"] == pytest.approx(3 / 6)
    assert clean["metrics"]["adjacent_accuracy"]["value"] == pytest.approx(5 / 6)


def test_rows_that_lack_a_label_are_counted_and_kept(save, run, out):
    columns = {"id": ["007", "=1+1", "c", "d", "e"], "label": ["A1", "B1", None, "B2", "C1"]}
    outcome = run(save(columns | {"tool": ["A1", "B2", "B1", "NA", None]}), *TWO)
    rows = outcome.figures["rows"]
    assert (outcome.figures["n"], rows["total"], rows["no_reference"], rows["unclassified"]) == (2, 5, 1, 2)
    assert "2 of 5 texts" in outcome.stdout
    assert "2 unclassified texts" in (out / "report.html").read_text()
    predictions = read_table(out / "predictions.csv").to_pydict()
    assert predictions["id"] == columns["id"]
    assert predictions["cefr_outcome"] == [
        "agrees",
        "disagrees",
        "no_reference",
        "unclassified",
        "unclassified",
    ]


def test_balanced_evaluates_the_rarest_count_of_each_level(save, run, out):
    levels = np.repeat(CEFR.labels[:3], [30, 19, 13]).tolist()
    figures = run(save({"label": levels, "tool": [*levels[:-1], None]}), *TWO, "--balanced").figures
    assert [each["reference"] for each in figures["per_label"].values()] == [12, 12, 12, 0, 0, 0]
    outcomes = Counter(read_table(out / "predictions.csv")["cefr_outcome"].to_pylist())
    assert outcomes == {"agrees": 36, "balanced_out": 25, "unclassified": 1}
    assert "25 drawn at random" in figures["methods"]


def test_groups_subgroups_and_raters_reach_every_output(save, run, out):
    rng = np.random.default_rng(0)
    levels, prompt = np.array(CEFR.labels), np.arange(240) % 8
    truth = prompt % 4
    columns = {
        "label": levels[truth],
        "tool": levels[truth + (prompt > 5)],
        "second": levels[truth + (rng.random(240) < 0.2)],
        "prompt": prompt,
        "school": np.where(prompt > 5, "north", "south"),
    }
    by_rows = run(save(columns), *TWO, "--no-groups")
    outcome = run(
        save(columns), *TWO, "--group-column", "Prompt", "--by", "school", "--rater-column", "second"
    )
    figures, page = outcome.figures, (out / "report.html").read_text()

    def width(found):
        return found["metrics"]["accuracy"]["high"] - found["metrics"]["accuracy"]["low"]

    assert width(figures) > 3 * width(by_rows.figures)
    assert "expanded for the number of groups" in figures["methods"]
    assert '"prompt" alone predicts 100%' in by_rows.stderr
    assert figures["subgroups"]["school"][0]["verdict"] == "too few to tell"  # two prompts
    assert "too few to tell" in outcome.stdout
    assert [(pair["first"], pair["second"]) for pair in figures["raters"]["between"]] == [("label", "second")]
    between = figures["raters"]["between"][0]["metrics"]["qwk"]["value"]
    assert (
        f"Between two raters, quadratic weighted κ was {between:.2f}".replace("0.", ".") in figures["methods"]
    )
    for expected in ("north", "label and second", "second and tool"):
        assert expected in outcome.stdout
        assert expected in page


def test_a_group_named_only_in_its_first_row_is_pointed_out(save, run):
    outcome = run(
        save(LEVELS | {"class": ["7a", None, None, "7b", " ", None]}), *TWO, "--group-column", "class"
    )
    assert '"class" is empty for 4 of the 6 evaluated texts' in outcome.stderr


def test_the_function_takes_one_column_or_several_and_repeats_exactly(save, tmp_path):
    source = save(LEVELS | {"sex": list("fmfmfm")})
    first, second = (
        evaluate(source, out=tmp_path / name, task="CEFR", predicted_column="tool", by=by, resamples=200)
        for name, by in (("one", "sex"), ("two", ["sex", "Sex"]))
    )
    assert first.metrics["accuracy"].value == pytest.approx(4 / 6)
    assert first.document == second.document
    assert first.report.read_bytes() == second.report.read_bytes()


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ({}, (), "Give either --model"),
        ({}, (*TWO, "--model", "m"), "but not both"),
        ({}, ("--predicted-column", "tool"), "--task evt or --task cefr"),
        ({}, ("--task", "ielts", "--predicted-column", "tool"), 'no task "ielts"'),
        ({}, (*TWO, "--threshold", 0), "--threshold sets how a model runs"),
        ({}, (*TWO, "--by", "age"), "Its columns are: label, tool. Name one with --by"),
        ({}, (*TWO, "--text-column", "essay"), "Name one with --text-column"),
        ({}, (*TWO, "--label-column", "tool"), "compared with itself"),
        ({}, (*TWO, "--rater-column", "label"), "a second --rater-column"),
        ({"tool": [0, 1, 2, 3, 4, 5]}, TWO, "--level-base 0"),
        ({"tool": ["B7"] * 6}, TWO, '"B7" (6×)'),
        ({"tool": [None] * 6}, TWO, "nothing to compare"),
        ({"label": [None] * 6}, TWO, 'no label in column "label"'),
        ({"label": [], "tool": []}, TWO, "but no rows"),
        ({"tool": [["A1", "A2"]] * 6}, TWO, "several values in data row 1"),
        ({"tool": [{"a": "A1"}] * 6}, TWO, "not one value a row"),
        (
            {"label": ["A1"] * 201, "tool": ["A1"] * 201, "id": range(201)},
            (*TWO, "--by", "id"),
            "at most 200",
        ),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(save, cli, out, columns, arguments, message):
    outcome = cli("evaluate", save(LEVELS | columns, "rows.parquet"), "--out", out, *arguments)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr
    assert not out.exists()


@pytest.mark.parametrize(
    ("source", "destination"),
    [
        ("data/predictions.csv", "data"),
        ("data/predictions.csv", "link"),
        ("data/*.csv", "data"),
        ("data", "data/results"),
        ("data/predictions.csv", "data/predictions.csv"),
    ],
)
def test_the_input_is_never_overwritten_or_added_to(save, cli, tmp_path, source, destination):
    file = save(LEVELS, "data/predictions.csv")
    (tmp_path / "link").symlink_to(file.parent)
    before = file.read_bytes()
    outcome = cli("evaluate", tmp_path / source, "--out", tmp_path / destination, *TWO)
    assert outcome.status == 2
    assert "--out" in outcome.stderr
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], before)


@pytest.mark.parametrize("name", ["predictions.csv", "report.html", "metrics.json"])
def test_a_file_that_no_evaluation_wrote_is_never_overwritten(save, cli, out, name):
    out.mkdir()
    (out / name).write_text('{"mine": 1}')
    outcome = cli("evaluate", save(LEVELS), "--out", out, *TWO)
    assert (outcome.status, (out / name).read_text()) == (2, '{"mine": 1}')
    assert f"{name} would be overwritten" in outcome.stderr


def test_a_new_evaluation_leaves_nothing_of_the_last(save, run, out):
    run(save({name: cells * 4000 for name, cells in LEVELS.items()}), *TWO)
    assert len(read_table(out / "predictions.parquet")) == 24_000
    assert (out / "table.docx").exists()
    run(save(LEVELS), *TWO)  # too few rows for a paper
    assert {file.name for file in out.glob("[!.]*")} == {"metrics.json", "report.html", "predictions.csv"}


def test_a_ray_job_refuses_an_out_that_would_vanish_with_it(save, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    monkeypatch.chdir(tmp_path)
    outcome = cli("evaluate", save(LEVELS), "--out", "results", *TWO)
    assert (outcome.status, (tmp_path / "results").exists()) == (2, False)
    assert "--out results is relative" in outcome.stderr


def test_input_and_outputs_can_be_on_s3(s3_bucket):
    folder = locate(f"{s3_bucket.uri}/evaluation")
    write_table(pa.table(LEVELS), folder / "rows.csv")
    result = evaluate(
        f"{folder}/rows.csv", out=str(folder), task="cefr", predicted_column="tool", resamples=200
    )
    assert (folder / "metrics.json").read_json() == result.document
    assert (folder / "report.html").read_bytes().startswith(b"<!DOCTYPE html>")
    with pytest.raises(UserError, match="would overwrite the input"):
        evaluate(result.predictions, out=str(folder), task="cefr", predicted_column="tool")


def test_an_out_that_cannot_be_made_is_a_users_mistake(save, cli):
    source = save(LEVELS)
    outcome = cli("evaluate", source, "--out", save(LEVELS, "file.csv") / "out", *TWO, "--resamples", 200)
    assert outcome.status == 2
    assert "Cannot write" in outcome.stderr


def test_a_users_column_that_only_resembles_the_added_one_is_kept(save, run, out):
    run(save(LEVELS | {"CEFR Outcome": list("abcdef"), "cefr_outcome": ["old"] * 6}), *TWO)
    predictions = read_table(out / "predictions.csv").to_pydict()
    assert predictions["CEFR Outcome"] == list("abcdef")
    assert set(predictions["cefr_outcome"]) == {"agrees", "disagrees"}
