import csv
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cosmopolis import UserError
from cosmopolis.io.table_files import write_csv, write_tables
from tests.studies import require_program

TABLE = pd.DataFrame(
    {"code": ["007", "NA", "Zoé"], "x": [0.1, np.nan, -1234.5], "ok": pd.array([True, None, False], dtype="boolean")}
)
BYTES = '"code","x","ok"\n"007",0.1,"TRUE"\n"NA",,\n"Zoé",-1234.5,"FALSE"\n'.encode()


def test_the_bytes_are_the_same_whole_or_in_chunks(tmp_path):
    write_csv(TABLE, tmp_path / "whole.csv")
    write_csv((TABLE[:1], TABLE[1:]), tmp_path / "données à part" / "chunks.csv")
    assert (tmp_path / "whole.csv").read_bytes() == (tmp_path / "données à part" / "chunks.csv").read_bytes() == BYTES


def test_the_bytes_are_the_same_under_an_ascii_locale(tmp_path):
    TABLE.to_pickle(tmp_path / "table")
    code = "from cosmopolis.io.table_files import *; write_csv(pd.read_pickle('table'), Path('out.csv'))"
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=ascii_only, check=True)
    assert (tmp_path / "out.csv").read_bytes() == BYTES


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_that_a_spreadsheet_would_run_stays_text(tmp_path, dtype):
    formulas, harmless = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"], ['a, "b"\nc', "<script>", "-3", "a=b"]
    write_csv(pd.DataFrame({"note": pd.Series(formulas + harmless, dtype=dtype)}), tmp_path / "notes.csv")
    with (tmp_path / "notes.csv").open(encoding="utf-8", newline="") as file:
        assert [row["note"] for row in csv.DictReader(file)] == [f"'{text}" for text in formulas] + harmless


def test_r_reads_the_types_back(tmp_path):
    write_csv(TABLE, tmp_path / "table.csv")
    code = "t <- read.csv('table.csv', na.strings=''); cat(sapply(t, class), t$code[1:2], sum(t$ok, na.rm=TRUE))"
    result = subprocess.run([require_program("Rscript"), "-e", code], cwd=tmp_path, capture_output=True, check=True)
    assert result.stdout.split() == [b"character", b"numeric", b"logical", b"007", b"NA", b"1"]


def test_if_one_file_exists_none_is_written(tmp_path):
    (tmp_path / "b.csv").write_bytes(b"mine")
    with pytest.raises(UserError, match=r"b\.csv already exists.*overwrite=True"):
        write_tables({"a": TABLE, "b": TABLE}, tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"mine"]
    write_tables({"a": TABLE, "b": TABLE}, tmp_path, overwrite=True)
    assert (tmp_path / "b.csv").read_bytes() == BYTES
    with pytest.raises(UserError, match="a file is in the way"):
        write_tables({"a": TABLE}, tmp_path / "b.csv")


def test_a_failure_halfway_leaves_the_old_file(tmp_path):
    def generate_chunks():
        yield TABLE
        raise KeyboardInterrupt

    (tmp_path / "a.csv").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_csv(generate_chunks(), tmp_path / "a.csv", overwrite=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
