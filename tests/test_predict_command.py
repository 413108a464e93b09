"""What `cxrfusion predict` prints, and where it may write."""

import json
import subprocess

import pandas as pd
import pytest
from wards import patients

from cxrfusion.cli import main


def command(ward, table, out):
    main(["predict", str(ward.root / "data/models/stack"), "--table", str(table), "--out", str(out)])


def test_the_summary_names_the_model_and_counts_the_rows_that_the_scores_leave_out(ward, tmp_path, capsys):
    table = patients(100, 1)
    table.assign(died=table["died"].where(table.index < 30, "")).to_csv(tmp_path / "new.csv", index=False)
    command(ward, tmp_path / "new.csv", tmp_path / "out.csv")
    printed = capsys.readouterr().out
    assert "cohort 'ward', target 'death'" in printed and "on 30 labelled cases" in printed
    assert "leave out 70 of the 100 rows:\n      70  no label" in printed


def test_out_replaces_only_an_earlier_prediction(ward, tmp_path):
    patients(20, 1).to_csv(tmp_path / "new.csv", index=False)
    training = ward.root / "data/raw/ward/table.csv"
    (tmp_path / "own.metrics.json").write_text(json.dumps({"mine": 1}))
    before = training.read_bytes()
    for out in (training, tmp_path / "own.csv", ward.root / "data/predictions/stack.csv", tmp_path):
        with pytest.raises(SystemExit, match="no earlier prediction"):
            command(ward, tmp_path / "new.csv", out)
    assert training.read_bytes() == before
    for _ in range(2):
        command(ward, tmp_path / "new.csv", tmp_path / "out.csv")
    pd.read_csv(tmp_path / "out.csv").assign(reviewed="yes").to_csv(tmp_path / "out.csv", index=False)
    with pytest.raises(SystemExit, match="no earlier prediction"):
        command(ward, tmp_path / "new.csv", tmp_path / "out.csv")


def test_the_summary_names_an_empty_column_and_counts_a_columns_notes_together(ward, tmp_path, capsys):
    table = patients(8, 1).assign(ldh="", troponin=5, spo2=[f"{90 + row} (air; again)" for row in range(8)], smoker="")
    table.to_csv(tmp_path / "new.csv", index=False)
    command(ward, tmp_path / "new.csv", tmp_path / "out.csv")
    assert "8  not used: spo2\nNo row has a value in 2 of the model's columns: ldh, spo2\n" in capsys.readouterr().out


def test_git_never_takes_the_predictions(ward, tmp_path):
    def git(*words):
        return subprocess.run(["git", *words], cwd=tmp_path / "repository", capture_output=True, text=True).stdout

    (tmp_path / "repository").mkdir()
    patients(20, 1).drop(columns="died").to_csv(tmp_path / "new.csv", index=False)
    git("init")
    command(ward, tmp_path / "new.csv", tmp_path / "repository/to send/ward [2].csv")
    assert git("status", "--porcelain") == "" and (tmp_path / "repository/to send/ward [2].csv").exists()
    (tmp_path / "repository/.gitignore").write_text("!*.csv\n")
    with pytest.raises(SystemExit, match="git would take"):
        command(ward, tmp_path / "new.csv", tmp_path / "repository/other.csv")
