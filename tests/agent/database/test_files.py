"""CSV, Excel and Parquet files as a database."""

import csv
import io
import json
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import openpyxl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.config.databases import DatabaseSettings
from agent.core.errors import QueryFailed, SetupError
from agent.database.checked import Statement
from agent.database.database import Database
from agent.database.rights import Rights
from agent.database.tabular.grids import text_grid
from agent.database.tabular.layout import laid_out
from bot.cli.main import askrow
from bot.settings.locations import anchored_url

ANYONE = Rights()
SALES = [("Zoë", date(2026, 1, 15), Decimal("1234.50")), ("Köln, Süd", date(2026, 2, 3), Decimal("-19.99"))]


def opened(path):
    return Database("db", DatabaseSettings(url=anchored_url(str(path), Path.cwd())), home=Path("home"))


def saved(content, name="sales.csv", options=""):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return opened(name + options)


def rows(database, table="sales"):
    return list(database.query(f"SELECT * FROM {table}", ANYONE).rows)


def found(text):
    Path("a.csv").write_text(text)
    layout = laid_out(text_grid(Path("a.csv")), None)
    return layout.names, list(layout.records)


@pytest.mark.parametrize(
    "content",
    [
        '\ufeffwho,day,amount\r\nZoë,1/15/2026,"$1,234.50"\r\n"Köln, Süd",2/3/2026,($19.99)\r\nTotal,,"$1,214.51"\r\n',
        "Umsätze;;\n;;\nwho;day;amount\nZoë;15.01.2026;1.234,50 €\nKöln, Süd;03.02.26;19,99-\n".encode("cp1252"),
        "who\tday\tamount\rZoë\t15 Jan 2026\t1\u202f234,50\rKöln, Süd\t2026-02-03\t−19,99\r".encode("utf-16"),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(content):
    assert rows(saved(content)) == SALES


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        ("Sales report\nExported:,2026-01-05\n\na,b,c\n1,2,3\n4,5,6\n\nSource: the shop\n", "a b c", 2),
        ("# made by a tool, version two\na,b\nx,1\ny,2\n", "a b", 2),
        ("sep=;\na;b\n-----;---\n1,5;2\na;b\n3;4\n", "a b", 2),
        (",a,b\n0,x,y\n1,z,w\n", " a b", 2),
        ("x,1,2026-01-01\ny,2,2026-01-02\n", "  ", 2),
        ("region,2024,2025\nnorth,5,6\n", "region 2024 2025", 1),
        ("region,1,2,3\nnorth,5,6,9\n", "region 1 2 3", 1),
        ("a,b,c\n-,kg,EUR\nx,1,2\ny,3,4\n", "a b kg c EUR", 2),
        ("amount\n1,5\n2,25\n", "amount", 2),
        ("name,city,note\nAna,,\nBo,Oslo,new\nCy,,\n", "name city note", 3),
        ("a,b\n", "a b", 0),
    ],
)
def test_the_header_and_the_records_are_found(text, names, count):
    header, records = found(text)
    assert (" ".join(header), len(records)) == (names, count)


@settings(max_examples=60)
@given(st.lists(st.text('ab,;|"\nż', min_size=1).map(lambda text: f"<{text}>"), min_size=1), st.sampled_from(",;\t|"))
def test_no_record_is_lost_or_changed(texts, delimiter):
    records, file = [[str(number), text, "x"] for number, text in enumerate(texts)], io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([["id", "text", "more"], *records])
    assert found(file.getvalue()) == (["id", "text", "more"], records)


def test_only_what_is_surely_a_number_becomes_one():
    database = saved(
        'zip,phone,n,share,price,"Unit\nPrice", n ,,at,version,id\n'
        "01067,+4930123456,N/A,12.5%,€5,1,1,x,2026-01-01T10:00:00+02:00,1.2.10,1.0\n"
        "50667,+4930123457,7,50%,$6,about 2,2,y,2026-01-01T11:00:00Z,1.3.11,2.0\n"
    )
    [table] = database.schema(ANYONE).tables
    assert [column.name for column in table.columns[5:8]] == ["Unit Price", "n_2", "column_8"]
    moment = datetime(2026, 1, 1, 8, tzinfo=UTC)
    assert rows(database)[0] == ("01067", "+4930123456", None, 0.125, "€5", "1", 1, "x", moment, "1.2.10", 1)


def test_a_last_record_that_happens_to_be_a_sum_stays():
    assert len(rows(saved("who,n\na,1\nb,1\nc,1\nd,1\ne,4\n"))) == 5
    assert len(rows(saved("who,n\na,1\nb,1\nTotal Energies,7\n"))) == 3


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [("a;b\nx;1.234\n", "decimal=,", 1234), ("a,b\nx,01/02/2026\n", "dates=dmy", date(2026, 2, 1))],
)
def test_what_could_mean_two_things_is_asked_about(text, option, value):
    with pytest.raises(SetupError, match=rf"column b, has .*\?{option}"):
        rows(saved(text))
    assert rows(saved(text, options=f"?{option}")) == [("x", value)]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", 'a,b\n1,"open\n2,3\n', "starts on line 2"),
        ("a.csv", "a,b\n1,2\n3,4\n5,6,7\n", "3 values on line 4"),
        ("a.csv", b"PK\x03\x04\x00\x00\x08\x00\xff\x01\x00\x00", "Save it as"),
        ("a.xlsx", "a,b\n1,2\n", "is no workbook"),
        ("a.parquet", "a,b\n1,2\n", "a.parquet cannot be read"),
        ("a.csv?datez=dmy", "a\n1\n", "Files take decimal, dates"),
    ],
)
def test_a_bad_file_is_named_with_its_cure(name, content, words):
    with pytest.raises(SetupError, match=words):
        saved(content, name.partition("?")[0], "".join(name.partition("?")[1:])).schema(ANYONE)


def test_a_folder_gives_a_table_for_each_file_and_sheet_and_nothing_else(tmp_path):
    folder = tmp_path / "Data [1]"
    (folder / "events" / "year=2026").mkdir(parents=True)
    duckdb.connect().execute(f"COPY (SELECT [1, 2] AS tags) TO '{folder}/events/year=2026/part.parquet'").close()
    book = openpyxl.Workbook()
    for row in [["Sales, by day"], [], [None, "who", "day", "amount"], *([None, *one] for one in SALES)]:
        book.active.append(row)
    book.active.title = "Q1 2026"
    book.create_sheet("Rates").append(["rate", "sum"])
    book["Rates"].append([1.234, 0.1 + 0.2])
    book.create_sheet("Empty")
    book.create_sheet("Hidden").append(["secret"])
    book["Hidden"].sheet_state = "hidden"
    book.save(folder / "Book.xlsx")
    for name, text in {"~$Book.xlsx": "lock", "broken.csv": 'a\n"', "../outside.csv": "secret\nx"}.items():
        (folder / name).write_text(text)
    (folder / "link.csv").symlink_to(tmp_path / "outside.csv")
    database = opened(folder)
    assert {table.id.name: rows(database, table.id.name) for table in database.schema(ANYONE).tables} == {
        "book_q1_2026": SALES,
        "book_rates": [(Decimal("1.234"), Decimal("0.3"))],
        "events": [([1, 2], 2026)],
    }
    assert ["broken.csv" in warning for warning in database.account_warnings()] == [True]
    past_the_guard = Statement((f"SELECT content FROM read_text('{tmp_path}/outside.csv')",), {})
    with pytest.raises(QueryFailed, match="disabled by configuration"):
        database.run(replace(database.check("SELECT rate FROM book_rates", ANYONE), statement=past_the_guard))


def parquet(*files):
    for file in map(Path, files):
        file.parent.mkdir(parents=True, exist_ok=True)
        duckdb.connect().execute(f"COPY (SELECT 1 AS n) TO '{file}' (FORMAT parquet)").close()


@pytest.mark.parametrize(
    ("files", "tables"),
    [
        (["sales/part-00000.snappy.parquet", "sales/part-00001.snappy.parquet"], {"sales": 2}),
        (["sales/year=2025/a.parquet", "sales/year=2026/a.parquet"], {"sales": 2}),
        (["sales.parquet/a.parquet", "sales.parquet/b.parquet"], {"sales": 2}),
        (["sales/parts.parquet", "sales/orders.parquet"], {"orders": 1, "parts": 1}),
    ],
)
def test_the_pieces_of_one_parquet_table_are_one_table(files, tables):
    parquet(*files)
    database = opened(Path(files[0]).parts[0])
    assert {table.id.name: len(rows(database, table.id.name)) for table in database.schema(ANYONE).tables} == tables


def test_parquet_text_that_is_stored_as_bytes_is_text_and_true_binary_stays():
    values = r"(encode('Köln'), '\xFF\xD8'::BLOB, '\x00\x01'::BLOB), (NULL, 'a'::BLOB, 'b'::BLOB)"
    duckdb.connect().execute(f"COPY (FROM (VALUES {values}) t(city, photo, flags)) TO 'sales.parquet'").close()
    assert rows(opened("sales.parquet")) == [("Köln", b"\xff\xd8", b"\x00\x01"), (None, b"a", b"b")]


@pytest.mark.parametrize(("given", "log"), [("lake", "_delta_log/0.json"), ("lake/t", "metadata/v1.metadata.json")])
def test_files_that_keep_deleted_rows_are_refused(given, log):
    parquet("lake/t/data/a.parquet", f"lake/t/{log}")
    with pytest.raises(SetupError, match="Delta or Iceberg"):
        opened(given).schema(ANYONE)


def test_a_merged_label_belongs_to_each_of_its_rows_and_a_merged_number_to_one():
    book = openpyxl.Workbook()
    top = [["region", "sold", "fee"], [None, "EUR", "EUR"]]
    for row in [*top, ["South", 3, 6], ["West", 4, 7], ["East", 9, 8], ["North", 1, 5], [None, 2, None]]:
        book.active.append(row)
    for cells in ("A1:A2", "A6:A7", "C6:C7"):
        book.active.merge_cells(cells)
    book.save("sales.xlsx")
    table = opened("sales.xlsx").query("SELECT * FROM sales OFFSET 3", ANYONE)
    assert (table.names, table.rows) == (["region", "sold EUR", "fee EUR"], (("North", 1, 5), ("North", 2, None)))


def test_a_label_in_a_workbook_is_one_value_however_its_accent_is_stored():
    book = openpyxl.Workbook()
    for row in [["city", "sold"], ["K\u00f6ln", 1], ["Ko\u0308ln", 2]]:
        book.active.append(row)
    book.save("sales.xlsx")
    assert opened("sales.xlsx").query("SELECT city, sum(sold) FROM sales GROUP BY 1", ANYONE).rows == (("Köln", 3),)


@pytest.mark.parametrize("name", ["sales.csv.gz", "sales.parquet.gzip", "sales.json"])
def test_a_file_of_another_kind_is_refused_with_the_kinds_that_are_read(name):
    with pytest.raises(SetupError, match=r"end in .*\.csv, \.xlsx, \.parquet"):
        rows(saved("n\n1\n", name))


def test_a_changed_file_is_picked_up_and_its_old_copy_removed():
    database = saved("n\n1\n")
    assert rows(database) == [(1,)]
    Path("sales.csv").write_text("n,m\n2,3\n")
    assert rows(database) == [(2, 3)]
    assert len(list(Path("home").glob("files/*/*.duckdb"))) == 1


def test_a_path_is_enough_for_a_command():
    Path("My Sales.CSV").write_text("Unit Price\n2\n3\n")
    result = CliRunner().invoke(
        askrow, ["sql", "SELECT sum(unit_price) FROM my_sales", "--database", "My Sales.CSV", "--json"]
    )
    assert json.loads(result.stdout)["rows"] == [[5]]
