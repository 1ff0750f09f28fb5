import contextlib
import csv
import gzip
import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annoeval.captions.scorer import score_captions
from annoeval.errors import InputError
from annoeval.io import json_text, limits
from annoeval.io.write import check_output, write_table
from annoeval.ragged import PackedTexts
from tests.support.reading import read_both, read_predictions, read_references

TYPED = {"001": ["None"], "2": ["N/A"], "3": ['a café; "big", old | new']}


@pytest.fixture
def save(tmp_path):
    def write(name, data):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("mark", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("title", [[], [["Captions"], []], [["Captions", ""], ["Run", "two"]]])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_ways_to_save_a_table(save, mark, encoding, title, name):
    text = io.StringIO()
    rows = [[key, texts[0]] for key, texts in TYPED.items()]
    csv.writer(text, delimiter=mark).writerows(
        [*title, ["Image ID", "CAPTION"], [], *rows, ["", ""]]
    )
    assert read_predictions(save(name, text.getvalue().encode(encoding))).to_dict() == TYPED


@pytest.mark.parametrize("texts", [['"a dog', "a cat"], ['"a dog', 'a cat"'], ['"Stop" sign', "b"]])
@pytest.mark.parametrize("header", ["id\tcaption\n", ""])
def test_a_stray_quote_swallows_no_row(save, texts, header):
    assert read_predictions(save("a.tsv", f"{header}1\t{texts[0]}\n2\t{texts[1]}\n")).texts == texts


def test_only_a_line_feed_ends_a_line(save):
    assert read_predictions(save("a.txt", "a\u2028b\r\n\r\nc\x0cd")).texts == [
        "a\u2028b",
        "",
        "c\x0cd",
    ]


def test_captions_may_start_with_a_number(save):
    texts = ["2 dogs", "4 cats", "3 men"]
    path = save("a.txt", "\n".join(texts))
    with pytest.raises(InputError, match='layout="lines"` or `layout="id-lines"'):
        read_predictions(path)
    assert read_predictions(path, layout="lines").texts == texts
    assert read_predictions(path, layout="id-lines").to_dict()["4"] == ["cats"]
    assert read_predictions(save("a.txt", "2 dogs\na cat\nmen")).texts[0] == "2 dogs"


def test_a_gzipped_pipe():
    read, write = os.pipe()
    os.write(write, gzip.compress(b'{"image_id": 1, "pred": "a", "refs": ["b"]}\n'))
    os.close(write)
    assert [part.to_dict() for part in read_both(f"/dev/fd/{read}")] == [{1: ["a"]}, {1: ["b"]}]
    os.close(read)


def test_rows_keep_their_numbers(save):
    with pytest.raises(InputError, match=r"a\.csv, row 6: expected an image id"):
        read_predictions(save("a.csv", "Title\n\nid,caption\nx,a\n\n,b\n"))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.json", '{"1": "a", "1": "b"}', "'1' appears twice"),
        ("a.json", '[{"image_id": 1, "capt', "cut short"),
        ("a.jsonl", '{"id": 1, "caption": "a"}\n{"id"', "line 2"),
        ("a.json", "[" * 101 + "]" * 101, "nest over 100"),
        ("a.json", "[1," * 200_000, "nest over 100"),
        ("a.csv", "id,caption\n1,a, b\n", "row 2: 3 cells"),
        ("a.csv", b"id,caption\n1,caf\xe9\n", "line 2: not UTF-8"),
        ("a.gz", gzip.compress(b"a dog")[:-4], "unfinished gzip"),
        ("a.parquet", b"PAR1 and no more", "not a whole Parquet"),
        ("a.xlsx", b"PK\x03\x04", "not a readable spreadsheet"),
        ("a.txt", "", "empty"),
        ("a.pkl", b"\x80\x04].", "binary file"),
        ("a.csv", "id,pred\n1,['a']\n2,['b\n", "row 3: cannot read the list"),
        ("a.txt", "1.jpg#0\ta dog\tchecked\n", "no header"),
        ("a.txt", "1.jpg\n2.jpg\n", "file names"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_files(save, name, data, message):
    with pytest.raises(InputError, match=message):
        read_predictions(save(name, data))


def test_the_limit_on_unpacked_size(save, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_FREELY", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_predictions(save("a.gz", gzip.compress(b"a" * 10**6)))


@pytest.mark.parametrize("layout", ["list", "lines", "coco"])
@pytest.mark.parametrize("huge", [0, 10**6])
def test_large_json_is_read_in_pieces(save, monkeypatch, layout, huge):
    monkeypatch.setattr(json_text, "HUGE", huge)
    monkeypatch.setattr(json_text, "LARGE", 0)
    monkeypatch.setattr(json_text, "PIECE", 100)
    records = [{"image_id": i // 2, "caption": f'é, {{"image_id": {i}}}'} for i in range(40)]
    records[30]["late"] = 1
    text = {
        "list": json.dumps(records, indent=1),
        "lines": "\n\n".join(map(json.dumps, records)),
        "coco": json.dumps({"images": [{"id": i} for i in range(20)], "annotations": records}),
    }[layout]
    assert json_text.parse_large(text.encode(), "a") is not None
    assert read_references(save("a.json", text)).to_dict() == {
        i: [record["caption"] for record in records[2 * i : 2 * i + 2]] for i in range(20)
    }


@pytest.mark.parametrize("odd", ["a\0b", ["x", "y"], "['x', 'y']", " "])
@pytest.mark.parametrize("image", [3, "3", 2**70])
def test_packing_changes_nothing(save, monkeypatch, odd, image):
    records = [{"image_id": i % 7, "caption": f"dog {i}"} for i in range(40)]
    records[30] = {"image_id": image, "caption": odd}
    path = save(
        "a.json", json.dumps({"images": [{"id": i} for i in range(7)], "annotations": records})
    )
    expected = read_references([path, path]).to_dict()
    for name, size in {"LARGE": 0, "HUGE": 0, "PIECE": 100}.items():
        monkeypatch.setattr(json_text, name, size)
    assert read_references([path, path]).to_dict() == expected


@given(st.lists(st.lists(st.text("aé ", max_size=3), min_size=1), max_size=6), st.slices(30))
def test_packed_texts_are_a_sequence(blocks, span):
    parts = [PackedTexts() for _ in blocks]
    for part, block in zip(parts, blocks, strict=True):
        part.extend(block)
    packed, texts = PackedTexts.joined(parts), [text for block in blocks for text in block]
    assert list(packed) == [packed[at - len(texts)] for at in range(len(texts))] == texts
    assert packed[span] == texts[span]
    assert list(packed.take(np.arange(len(texts))[span])) == texts[span]


KEYS = st.sampled_from(
    [
        "id",
        "image_id",
        "image",
        "caption",
        "pred",
        "refs",
        "images",
        "annotations",
        "data",
        "sentences",
        "split",
        "doc_id",
        "imgToEval",
        "is_rejected",
        "raw",
        "text",
        "question_id",
        "ref1",
        "x",
        "1",
    ]
)
VALUES = st.recursive(
    st.none() | st.integers(0, 2) | st.floats() | st.sampled_from(["", "a b", "1.jpg", "['a']"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)
PIECES = [*"\n\n\t,;|\" \r\0[]{}'#1", "id", "caption", "refs", "a.jpg", "D-1\t", "é", "&&"]


@settings(max_examples=150)
@given(
    VALUES, st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["csv", "tsv", "txt"])
)
def test_only_input_errors_escape(tmp_path_factory, value, pieces, extension):
    path = tmp_path_factory.getbasetemp() / f"fuzz.{extension}"
    path.write_bytes("".join(pieces).encode())
    for source in ([value], {"x": value} if isinstance(value, str) else value, path):
        with contextlib.suppress(InputError):
            found = read_predictions(source)
            assert len(found.texts) == len(found) == len(set(found.ids))
        with contextlib.suppress(InputError):
            found = read_references(source)
            assert all(map(str.strip, found.texts))
            assert np.diff(found.offsets).min() > 0


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "json", "parquet"])
def test_written_tables_are_read_by_pandas(tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    write_table({"name": ["é,\t", "=1+1"], "score": np.array([-1 / 3, np.nan])}, path)
    if extension.endswith("sv"):
        frame = pd.read_csv(path, sep={"csv": ",", "tsv": "\t"}[extension])
    elif extension == "parquet":
        frame = pd.read_parquet(path)
    else:
        assert "null" in path.read_text("utf-8")
        frame = pd.read_json(path, lines=extension == "jsonl", precise_float=True)
    assert frame["name"].tolist() == ["é,\t", "'=1+1" if extension.endswith("sv") else "=1+1"]
    np.testing.assert_array_equal(frame["score"], [-1 / 3, np.nan])


def test_a_failed_write_keeps_the_old_file(save, tmp_path):
    path = save("out.csv", "old")
    with pytest.raises(ValueError, match="shorter"):
        write_table({"a": [1, 2], "b": [1]}, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_outputs_are_checked_first(save, tmp_path):
    path = save("in.csv", "x")
    (tmp_path / "link.csv").symlink_to(path)
    for inputs in ([path], [None, [path]], [tmp_path], [f"{path}#val"], [tmp_path / "i*.csv"]):
        with pytest.raises(InputError, match="also an input"):
            check_output(tmp_path / "link.csv", inputs)
    for target, message in [(tmp_path, "folder"), ("a.xls", "must end"), (path / "a.csv", "write")]:
        with pytest.raises(InputError, match=message):
            check_output(target, [])


def test_an_output_is_checked_against_picked_shards(save, tmp_path):
    for source in (f"{tmp_path}#val", f"{tmp_path}/i*.csv#val"):
        with pytest.raises(InputError, match="also an input"):
            check_output(save("in.csv", "x"), [source])


def test_an_output_is_checked_against_standard_input(save):
    path = save("in.json", '[{"image_id": 1, "pred": "a", "refs": ["b"]}]')
    code = "import sys; from annoeval.cli import main; sys.exit(main())"
    with path.open() as file:
        command = [sys.executable, "-c", code, "captions", "-", "--per-image", path]
        run = subprocess.run(command, stdin=file, capture_output=True, text=True, check=False)
    assert "also an input" in run.stderr


def test_written_ids_read_back(tmp_path):
    ids = ["-1", "-abc", "=1+1", "'-abc", "'tis"]
    write_table({"image_id": ids, "caption": ["a"] * 5}, tmp_path / "a.csv")
    written = pd.read_csv(tmp_path / "a.csv")["image_id"].tolist()
    assert written == ["-1", "'-abc", "'=1+1", "''-abc", "'tis"]
    assert read_predictions(tmp_path / "a.csv").ids == ids


def test_a_table_inside_a_caption_is_not_the_header(save):
    answer = "Here:\n| image | caption | text |\n| a | b | c |"
    assert read_predictions(save("a.csv", f'id,output\n1,"{answer}"\n2,b\n')).texts == [answer, "b"]


def test_a_parquet_dictionary_counts_at_its_full_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_FREELY", 10**5)
    pd.DataFrame({"id": 1, "caption": ["a" * 1000] * 5000}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="unpacks to more than"):
        read_predictions(tmp_path / "a.parquet")


def test_a_long_list_has_the_layout_of_a_short_one(tmp_path, monkeypatch):
    records, keyed = tmp_path / "records.json", tmp_path / "keyed.jsonl"
    records.write_text('[{"image_id": 1, "caption": "a dog"}, {"image_id": 2, "caption": "cat"}]')
    keyed.write_text('{"1": "a dog"}\n{"2": "cat"}\n')
    monkeypatch.setattr("annoeval.io.json_text.LARGE", 0)
    for path, layout in (records, "records"), (keyed, "keyed"):
        for named in None, layout:
            result = score_captions(path, {1: ["a dog"], 2: ["cat"]}, "ROUGE-L", layout=named)
            assert (result["ROUGE-L"], result.readings[0].layout) == (1, layout)
