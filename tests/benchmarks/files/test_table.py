import csv
import gzip
import io
import json
import tracemalloc
from contextlib import suppress

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena_benchmarks.errors import InputError, TooLarge
from arena_benchmarks.files import json_rows, limits
from arena_benchmarks.files.table import read_rows
from arena_benchmarks.files.write import write_rows

COLUMNS = ["id", "question", "answer"]
CELLS = [
    ["q1", 'Say "hi", twice;\nthen stop', "007"],
    ["q2", "Next version?", "1.10"],
    ["q3", "Print?", "None"],
]
ROWS = [dict(zip(COLUMNS, cells, strict=True)) for cells in CELLS]


def delimited(grid=(COLUMNS, *CELLS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(grid)
    return out.getvalue()


def workbook(*sheets, styles=None):
    book, out = openpyxl.Workbook(write_only=False), io.BytesIO()
    for at, grid in enumerate(sheets):
        sheet = book.create_sheet() if at else book.active
        for cells in grid:
            sheet.append(cells)
    for cell, style in (styles or {}).items():
        book.active[cell].number_format = style
    book.save(out)
    return out.getvalue()


def parquet(table):
    out = io.BytesIO()
    pq.write_table(table, out)
    return out.getvalue()


CSV = delimited()
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
XLSX = workbook([COLUMNS, *CELLS])
PARQUET = parquet(pa.Table.from_pylist(ROWS))
SAVED = {
    "csv": CSV,
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": delimited(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 unmarked": CSV.encode("utf-16-be"),
    "carriage returns": delimited(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "semicolons": delimited(delimiter=";"),
    "sep line": "sep=|\n" + delimited(delimiter="|"),
    "title": "Our questions, version 2\nQuestion,count\n\n" + CSV,
    "padded title": "Questions;;\n;;\n" + delimited(delimiter=";"),
    "empty rows": delimited([COLUMNS, [], CELLS[0], ["", " ", ""], ["---"] * 3, *CELLS[1:], []]),
    "header spelling": delimited([[" ID", "Question\xa0", "ＡＮＳＷＥＲ"], *CELLS]),
    "trailing separator": delimited([[*cells, ""] for cells in (COLUMNS, *CELLS)]),
    "space after separator": "\n".join(
        ", ".join('"' + cell.replace('"', '""') + '"' for cell in cells) for cells in (COLUMNS, *CELLS)
    ),
    "joined files": delimited([COLUMNS, CELLS[0], COLUMNS, *CELLS[1:]]),
    "total row": CSV + "Total,,8.1\n",
    "fenced csv": f"```csv\n{CSV}```\n",
    "gzip": gzip.compress(CSV.encode()),
    "json lines": LINES,
    "json lines from Windows": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "fenced json lines": f"```json\n// made by a script\n{LINES}```",
    "json number": LINES.replace('"1.10"', "1.10"),
    "json list": json.dumps(ROWS, indent=2),
    "json objects in a row": "".join(json.dumps(row, indent=2) for row in ROWS),
    "json under a key": json.dumps({"version": 1, "data": ROWS}),
    "json by id": json.dumps(
        {row["id"]: {"question": row["question"], "answer": row["answer"]} for row in ROWS}
    ),
    "json columns": json.dumps({name: [row[name] for row in ROWS] for name in COLUMNS}),
    "pandas json": json.dumps({name: dict(enumerate(row[name] for row in ROWS)) for name in COLUMNS}),
    "parquet": PARQUET,
    "gzipped parquet": gzip.compress(PARQUET),
    "xlsx": XLSX,
    "gzipped xlsx": gzip.compress(XLSX),
    "xlsx on a later sheet": workbook([["Notes"], ["none"]], [["Title"], [], COLUMNS, *CELLS]),
}


@pytest.fixture
def read(tmp_path):
    def read_saved(content, expect=COLUMNS):
        path = tmp_path / "saved.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_rows(path, expect=expect))

    return read_saved


def texts(rows):
    return [{name: row.text(name) for name in row.values} for row in rows]


@pytest.mark.parametrize("kind", SAVED)
def test_every_way_of_saving_gives_the_same_rows(read, kind):
    assert texts(read(SAVED[kind])) == ROWS


@pytest.mark.parametrize("kind", ["csv", "semicolons", "padded title", "utf-16", "json under a key", "xlsx"])
def test_the_header_is_found_without_expected_names(read, kind):
    assert texts(read(SAVED[kind], expect=())) == ROWS


def test_chinese_prose_does_not_make_its_comma_the_separator(read):
    rows = read('id,text\n1,"甲，乙\n丙，丁\n戊，己\n庚，辛"\n', expect=())
    assert texts(rows) == [{"id": "1", "text": "甲，乙\n丙，丁\n戊，己\n庚，辛"}]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(
            ("cp1252", text)
            for text in ("naïve résumé", "£5", "5 × 3", "It’s “so” – yes", "élève à côté", "x²")
        ),
        *(("gbk", text) for text in ("北京", "你好", "模型甲", "中国的首都是哪里？请用一句话回答。")),
        ("big5", "中國的首都是哪裡？"),
        ("cp932", "日本の首都はどこですか"),
        ("cp949", "한국의 수도는 어디입니까?"),
        ("cp949", "서울"),
        ("cp1251", "Сколько будет два плюс два?"),
        ("cp1250", "Příliš žluťoučký kůň úpěl ďábelské ódy"),
    ],
)
def test_older_encodings_are_read_and_named(read, caplog, encoding, text):
    rows = read(f"id,question,answer\n1,What is it called?,{text}\n2,What is 6 * 7?,42\n".encode(encoding))
    assert rows[0].text("answer") == text
    assert f"was read as {encoding.replace('gbk', 'gb18030')}" in caplog.text


def test_the_only_accent_may_come_late(read):
    content = "id,question\n" + f"1,{'plain ' * 200}\n" * 1000 + "2,café\n"
    assert read(content.encode("cp1252"))[-1].text("question") == "café"


def test_quotes_and_commas_that_are_only_text(read):
    assert read('id\tquestion\n1\t"Hi" is a word\n')[0].text("question") == '"Hi" is a word'
    assert read("question\nWhat is 1, plus 2?\n")[0].text("question") == "What is 1, plus 2?"


def test_cells_read_as_a_sheet_shows_them(read):
    styles = {"A2": "000", "B2": "0.00", "C2": "0.0", "D2": "0.0%"}
    row = read(workbook([list("abcdef"), [7, 1.1, 1.26, 0.357, 0.1 + 0.2, True]], styles=styles))[0]
    assert [row.text(name) for name in "abcdef"] == ["007", "1.10", "1.26", "35.7%", "0.3", "TRUE"]
    assert row.decimal("d") == 35.7


def test_parquet_numbers_and_blanks(read):
    rows = read(parquet(pa.table({"answer": pa.array([1.1, float("nan"), None], pa.float32())})))
    assert [row.text("answer") for row in rows] == ["1.1", None, None]


@pytest.mark.parametrize(
    ("content", "numbers"),
    [
        ("m;x\na;35,7\nb;1,251\nc;1.251\nd;1.251,5\n", [35.7, 1.251, 1251, 1251.5]),
        ('m,x\na,35.7\nb,"1,251"\nc,1.251\nd,1 251.5\n', [35.7, 1251, 1.251, 1251.5]),
        ("m,x\na,−4.5\nb,12 %\nc,n/a\nd,\ne,1e3\nf,１２\n", [-4.5, 12, None, None, 1000, 12]),
    ],
)
def test_numbers_follow_the_files_own_notation(read, content, numbers):
    assert [row.decimal("x") for row in read(content)] == numbers


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("1,251", "could mean 1251 or 1.251"), ("inf", "not a number"), ("1_0", "not a number")],
)
def test_a_doubtful_number_is_refused(read, cell, cause):
    with pytest.raises(InputError, match=f"row 2: .* under 'Elo' .*{cause}"):
        read(f"m;Elo\na;{cell}\n")[0].decimal("elo")


BROKEN = {
    "line 3: the file is cut off": LINES[:-12],
    "line 1: the file is cut off": json.dumps(ROWS)[:-1],
    "line 2: this is not valid JSON": LINES.replace('"Next version?"', "Next"),
    "line 4: each row must be an object": LINES + "[1]\n",
    "line 1: values may be nested": '{"id": ' + "[" * 70 + "]" * 70 + "}",
    "line 1: values may be nested 64": '{"id": ' + "[" * 100_000,
    "line 1: a number is too long": '{"id": ' + "9" * 5000 + "}",
    "row 4: the last row is cut off": CSV[:-8],
    "row 2: a quoted text never ends": CSV[:35],
    "row 2: a double quote is out of place": 'id,question\n1,"Hi" is a word\n',
    "row 2: it has 4 cells, but the header has 3": "id,question,answer\n1,What is 1, plus 2?,3\n",
    "row 1: two columns are called": "id,answer,Answer\n1,2,3\n",
    "line 3: this is not utf-8 text": "id,question\n1,中国的首都\n2,中国".encode()[:-1],
    "has no rows": "id,question\n",
    "cut-off gzip": gzip.compress(CSV.encode())[:-10],
    "cut-off parquet": PARQUET[:-10],
    "not a whole .xlsx": XLSX[:-100],
    "a table on both": workbook([COLUMNS, *CELLS], [COLUMNS, *CELLS]),
    "old .xls": b"\xd0\xcf\x11\xe0" + bytes(100),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_reported_with_its_row_and_cause(read, message):
    with pytest.raises(InputError, match=f"saved.txt.*{message}"):
        read(BROKEN[message])


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        list(read_rows(tmp_path / "absent.csv"))


def test_limits(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with pytest.raises(TooLarge, match="more than 2 rows"):
        read(CSV)
    monkeypatch.setattr(limits, "most_unpacked_bytes", lambda packed: 20)
    for content in (gzip.compress(CSV.encode()), XLSX, PARQUET):
        with pytest.raises(TooLarge, match="unpacks to more than"):
            read(content)


@pytest.mark.parametrize("name", ["big.csv", "big.jsonl", "big.json"])
def test_a_big_file_is_never_held_whole(tmp_path, name):
    write_rows(tmp_path / name, ({"id": at, "question": "word " * 4000} for at in range(800)))  # 16 MB
    tracemalloc.start()
    count = sum(1 for _ in read_rows(tmp_path / name))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < 12e6) == (800, True)


def test_json_is_the_same_wherever_the_window_falls(read, monkeypatch):
    rows = [{"id": at, "n": -1.5e-7, "t": "é😀\\", "b": [False, None]} for at in range(3)]
    for size in range(1, 40):
        monkeypatch.setattr(json_rows, "_CHUNK", size)
        assert [row.values for row in read(json.dumps(rows))] == rows


def test_exported_csv_holds_no_formula(tmp_path):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-1.5"]
    write_rows(tmp_path / "out.csv", [{"id": at, "=name": cell} for at, cell in enumerate(cells)])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        written = [row[1] for row in csv.reader(file)]
    assert written == ["'=name", *(f"'{cell}" for cell in cells[:-1]), "-1.5"]
    assert [row.text("=name") for row in read_rows(tmp_path / "out.csv")] == cells


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    cells = ["=1+1", "007", "#N/A", "1.10", "\x1b[0m\r\n", "_x000A_", " a ", 2.5, 10**18]
    assert write_rows(tmp_path / "out.xlsx", [{"id": at, "=a": cell} for at, cell in enumerate(cells)]) == 9
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["B"]
    assert "".join(cell.data_type for cell in column) == "ssssssssns"
    assert [row.text("=a") for row in read_rows(tmp_path / "out.xlsx")] == list(map(str, cells))


def test_a_text_that_excel_would_cut_is_refused(tmp_path):
    with pytest.raises(TooLarge, match="row 3: in Excel a cell holds 32,767"):
        write_rows(tmp_path / "out.xlsx", [{"reply": "x"}, {"reply": "x" * 40_000}])
    assert not (tmp_path / "out.xlsx").exists()


def test_a_failed_export_keeps_the_old_file(tmp_path):
    write_rows(tmp_path / "out.jsonl", ROWS)
    with pytest.raises(ZeroDivisionError):
        write_rows(tmp_path / "out.jsonl", ({"id": 1 / at} for at in (1, 0)))
    assert texts(read_rows(tmp_path / "out.jsonl")) == ROWS


SIGNS = st.sampled_from([*'",;\t\n\r|=+-@{}[]:\\ \0', "id", "é", "中", "1,5", "007"])
TEXTS = st.lists(
    SIGNS | st.text(st.characters(exclude_categories=["Cs"], exclude_characters="'"), max_size=3)
)


@given(
    st.lists(TEXTS.map("".join), min_size=1, max_size=4),
    st.sampled_from(["csv", "tsv", "json", "jsonl.gz", "xlsx"]),
)
def test_any_text_survives_writing_and_reading(tmp_path, answers, kind):
    rows = [{"id": f"q{at}", "answer": answer} for at, answer in enumerate(answers)]
    write_rows(tmp_path / f"out.{kind}", rows)
    assert texts(read_rows(tmp_path / f"out.{kind}", expect=COLUMNS)) == rows


@settings(max_examples=150)
@given(
    st.sampled_from(list(SAVED)),
    st.floats(0, 1),
    st.integers(0, 9),
    st.binary(max_size=9) | TEXTS.map("".join),
)
def test_any_damage_gives_rows_or_an_input_error(read, kind, place, lost, put):
    content, put = (part.encode() if isinstance(part, str) else part for part in (SAVED[kind], put))
    at = int(place * len(content))
    with suppress(InputError):
        assert all(texts(read(content[:at] + put + content[at + lost :])))
