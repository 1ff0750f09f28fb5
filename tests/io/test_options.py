"""The reading options, `annoeval inspect`, and what is said of each input."""

import json
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest

from annoeval import (
    CaptionAccumulator,
    CaptionScorer,
    CiderReward,
    InputError,
    score_captions,
    score_personal,
    score_tags,
)
from tests.support.reading import read_predictions, read_references, read_tags

REFERENCES = {1: ["a dog runs"], 2: ["two cats sit"]}


def test_a_field_may_be_inside_another():
    rows = [{"meta": {"id": n}, "out": [{"text": texts[0]}]} for n, texts in REFERENCES.items()]
    fields = {"id": "meta.id", "prediction": "out.0.text", "reference": "out.text"}
    assert read_predictions(rows, fields).to_dict() == REFERENCES
    assert read_references(rows, fields).to_dict() == REFERENCES


def test_a_refusal_names_a_flag_or_a_keyword(cli, tmp_path):
    path = tmp_path / "p.csv"
    path.write_text("image,caption,my guess\n1,a dog runs,x y\n2,two cats sit,y z\n")
    assert "`--prediction-field 'my guess'`" in cli("captions", path).err
    with pytest.raises(InputError, match=r'`fields={"prediction": "my guess"}`'):
        score_captions(path)
    assert (
        score_captions(path, metrics="BLEU-1", fields={"prediction": "my guess"})["BLEU-1"] < 1e-9
    )


def test_a_result_says_how_it_was_read(cli, tmp_path):
    path = tmp_path / "p.csv"
    path.write_text("Image ID,output,seconds\n1,a dog,0.5\n2,cats,0.1\n")
    first, second = CaptionScorer(REFERENCES, "BLEU-1").score(path).to_dict()["readings"]
    assert first == {
        "source": str(path),
        "layout": "table",
        "fields": {"id": ["Image ID"], "prediction": ["output"]},
        "unused": ["seconds"],
        "separator": None,
        "counts": {"images": 2, "captions": 2},
    }
    assert second["layout"] == "keyed"
    (tmp_path / "r.json").write_text(json.dumps(REFERENCES))
    run = cli("captions", path, "-r", tmp_path / "r.json", "--metrics", "BLEU-1", "--json")
    assert run.json()["readings"][0] == first
    said = "as table: id = Image ID; prediction = output; unused: seconds; 2 images, 2 captions"
    assert run.err.splitlines()[0] == f"read {path} {said}"


def test_inspect(cli, tmp_path):
    path = tmp_path / "p.csv"
    path.write_text("image,tag,score,url\na,cat,0.5,x\na,dog,0.25,x\n")
    shown = cli("inspect", path, "--as", "tags").out
    assert all(word in shown for word in ("table", "'score'", "'url'", "1 images", "('dog', 0.25)"))
    found = cli("inspect", path, "--json").json()
    assert [each["as"] for each in found["readings"]] == ["tags", "truth"]
    assert cli("inspect", path, "--as", "references").status == 2


def test_inspect_reads_a_pipe_once():
    command = [sys.executable, "-m", "annoeval", "inspect", "-", "--json"]
    run = subprocess.run(command, input='{"1": "a b"}', text=True, capture_output=True, check=True)
    assert {"predictions", "references"} <= {
        each["as"] for each in json.loads(run.stdout)["readings"]
    }


@pytest.mark.parametrize("mark", [" | ", "|||", "&&", "; ", "\n", " <sep> "])
def test_references_joined_in_a_cell(mark):
    rows = [{"id": n, "references": mark.join([f"a {n}", "b c"])} for n in (1, 2)]
    with pytest.raises(InputError, match="separator="):
        read_references(rows)
    assert len(read_references(rows, separator=mark).texts) == 4
    assert len(read_references(rows, separator="none").texts) == 2


@pytest.mark.parametrize(("marked", "refused"), [(2, False), (3, True)])
def test_a_bar_in_a_few_references_is_text(marked, refused):
    references = {n: f"a sign {n} {'|' * (n < marked)} here" for n in range(20)}
    if refused:
        with pytest.raises(InputError, match="several references"):
            read_references(references)
    else:
        assert len(read_references(references).texts) == 20


def test_two_marks_in_one_column_of_tags_are_asked_about():
    rows = [{"id": 1, "tags": "tench, tinca|sea"}]
    with pytest.raises(InputError, match="what separates"):
        read_tags(rows)
    assert read_tags(rows, separator="|").vocabulary == ["tench, tinca", "sea"]


def test_one_column_never_serves_as_both_sides():
    frame = pd.DataFrame({"id": [1, 2], "caption": ["a b", "c d"], "tags": [["a"], ["b"]]})
    with pytest.raises(InputError, match="both the prediction and the reference"):
        score_captions(frame, frame)
    with pytest.raises(InputError, match="both the prediction and the truth"):
        score_tags(frame[["id", "tags"]])


def test_a_long_table_may_hold_scores_and_labels():
    rows = [(1, "a", 0.9, 0), (1, "b", 0.2, 1), (2, "a", 0.8, 1), (2, "b", 0.1, 0)]
    frame = pd.DataFrame(rows, columns=["image", "tag", "score", "label"])
    assert score_tags(frame, metrics="P@1")["P@1"] == 0.5


def test_one_reference_for_every_image_is_refused_unless_it_is_meant():
    rows = [{"id": n, "output": "a dog", "target": "a dog"} for n in (1, 2)]
    with pytest.raises(InputError, match="same reference"):
        score_captions(rows)
    assert score_captions(rows, metrics="ROUGE-L", fields={"reference": "target"})["ROUGE-L"] == 1


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("read", "rows"),
    [
        (read_predictions, [["id", "caption"], [1, "a"], [2, "#NAME?"]]),
        (read_references, [["id", "ref_1", "ref_2"], [1, "a", "b"], [2, "c", "#N/A"]]),
        (lambda path: read_tags(path, "truth"), [["id", "cat"], [1, 1], [2, "#DIV/0!"]]),
    ],
)
def test_an_error_cell_is_an_error(tmp_path, read, rows):
    with pytest.raises(InputError, match=r"row 3.* spreadsheet error #"):
        read(workbook(tmp_path / "a.xlsx", one=rows))


def test_a_sheet_is_picked_by_its_name(tmp_path):
    sheets = {name: [["id", "caption"], [1, name]] for name in ("old", "new")}
    path = workbook(tmp_path / "a.xlsx", about=[["made last week"]], **sheets)
    with pytest.raises(InputError, match=r"a\.xlsx#old` or `.*a\.xlsx#new"):
        read_predictions(path)
    assert read_predictions(f"{path}#new").texts == ["new"]


def test_data_split_keeps_formulas_as_text(cli, tmp_path):
    texts = ["=1+1", "@SUM(A1)", "-abc", "-1"]
    path = workbook(tmp_path / "a.xlsx", one=[["id", "caption"], *enumerate(texts)])
    assert cli("data", "split", path, "--to", tmp_path, "--parts", "a=99.999,b=0.001").status == 0
    assert pd.read_csv(tmp_path / "a.csv")["caption"].tolist() == ["'=1+1", "'@SUM(A1)", *texts[2:]]
    assert read_predictions(tmp_path / "a.csv").texts == texts


def test_a_check_file_takes_the_options(cli, tmp_path):
    (tmp_path / "p.txt").write_text("2 dogs</s>\n3 cats</s>\n")
    (tmp_path / "r.txt").write_text("2 dogs&&pups\n3 cats&&kittens\n")
    keys = 'predictions = "p.txt"\nreferences = "r.txt"\nexpect = { "ROUGE-L" = 1.0 }\n'
    (tmp_path / "c.toml").write_text(f"[[case]]\n{keys}")
    assert '`layout="lines"`' in cli("check", tmp_path / "c.toml").err
    keys += 'layout = "lines"\nreference_layout = "lines"\nseparator = "&&"\nmarkers = "strip"\n'
    (tmp_path / "c.toml").write_text(f"[[case]]\n{keys}")
    assert cli("check", tmp_path / "c.toml").status == 0


@pytest.mark.parametrize(
    "command",
    [
        "idf -r r.csv --to out/idf.json --reference-field caption --skip-field nope",
        "captions p.csv -r r.csv --metrics ROUGE-L --per-image out/a.csv --skip-field nope",
        "data split r.csv --to out --parts a=50,b=50 --skip-field nope",
        "completion split --truth t.csv --hide 0.5 --to out --skip-field nope",
        "baseline popular --task tags --train t.csv --test u.csv --to out/a.npz --skip-field nope",
        "baseline popular --task tags --train t.csv --test u.csv --to out/a.csv --skip-field nope",
    ],
)
def test_a_misspelt_field_is_refused_before_any_output(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.csv").write_text("id,caption\n1,a dog\n2,a cat\n")
    (tmp_path / "r.csv").write_text("id,caption\n1,a dog runs\n2,a cat sits\n")
    (tmp_path / "t.csv").write_text("id,tags\n1,cat|sky\n2,dog|sky\n")
    (tmp_path / "u.csv").write_text("id,tags\n3,cat\n")
    run = cli(*command.split())
    assert "no input has the field of `--skip-field nope`" in run.err
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("fields", [{"id": "foto"}, {"skip": "foto"}])
def test_a_misspelt_field_is_refused_before_training_or_scoring_posts(fields):
    references = [{"image_id": 1, "caption": "a dog"}, {"image_id": 2, "caption": "a cat"}]
    posts = [{"user": "u1", "image_id": 7, "tags": ["dog"]}]
    for start in (
        lambda: CiderReward(references, fields=fields),
        lambda: CaptionAccumulator(references, "BLEU-1", fields=fields),
        lambda: score_personal(posts, posts, fields=fields),
    ):
        with pytest.raises(InputError, match=r"no input has the field .*'image_id'"):
            start()


def test_the_columns_of_similarities_are_counted_as_captions(cli, tmp_path):
    (tmp_path / "s.csv").write_text("0.9,0.2,0.3,0.1\n0.5,0.6,0.4,0.2\n")
    assert "2 images, 4 captions" in cli("retrieval", tmp_path / "s.csv").err
