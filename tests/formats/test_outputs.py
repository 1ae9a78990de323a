"""The record of files that were read, and the check that no output replaces one of them."""

import stat
import sys

import pytest

import ltrlib
from ltrlib.cli import main
from ltrlib.formats.files import on_each_read, write_text

SHOP = ltrlib.simulate_shop(12)


def test_every_reader_leaves_a_record(tmp_path, write):
    SHOP.to_csv(tmp_path / "a.csv.gz")
    SHOP.to_parquet(tmp_path / "a.parquet")
    SHOP[:9].to_excel(tmp_path / "a.xlsx")
    SHOP.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    write("a.txt", "1 1:2\n")
    write("a.txt.query", "1\n")
    read = set()
    with on_each_read(read.add):
        for suffix in ("csv.gz", "parquet", "xlsx", "jsonl", "txt"):
            ltrlib.load(tmp_path / f"a.{suffix}")
    files = set(tmp_path.resolve().iterdir())
    ltrlib.load(write("later.txt", "1 qid:1 1:2\n"))
    assert read == files


@pytest.mark.parametrize("command", ["train {0} --ranker Pointwise", "predict {0}.json {0}", "compare {0}"])
@pytest.mark.parametrize("name", ["train.csv", "test.parquet"])
def test_no_command_replaces_a_file_of_the_folder_that_it_reads(tmp_path, capsys, command, name):
    folder = tmp_path / "shop"
    folder.mkdir()
    SHOP[SHOP["search_id"] < 9].to_csv(folder / "train.csv", index=False)
    SHOP[SHOP["search_id"] >= 9].to_parquet(folder / "test.parquet", index=False)
    ltrlib.train(ltrlib.Pointwise(), SHOP, tune=False).save(tmp_path / "shop.json")
    before = (folder / name).read_bytes()
    assert main([*command.format(folder).split(), "-o", str(folder / name)]) == 1
    assert "is also an input" in capsys.readouterr().err
    assert (folder / name).read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_replaced_file_keeps_its_permissions(write):
    path = write("private.json", "old")
    path.chmod(0o600)
    write_text(path, "new")
    assert (path.read_text("utf-8"), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)
