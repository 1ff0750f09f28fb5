"""The layouts of frameworks and data sets, as small files in each one's shape."""

import json

import numpy as np
import pytest

from annoeval import InputError, load_split, score_captions, score_tags
from annoeval.records import TagMatrix
from tests.support.reading import read_both, read_predictions, read_references, read_tags


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        if isinstance(content, list) and name.endswith("l"):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return path

    return write


def listed(record):
    """Each image's tags, with their numbers if they have any."""
    assert not isinstance(record, TagMatrix)
    found = {}
    for at, image in enumerate(record.ids):
        indices, *values = record.row(at)
        tags = [str(record.vocabulary[tag]) for tag in indices]
        found[str(image)] = dict(zip(tags, *values, strict=True)) if values else tags
    return found


PAIRS = [("a dog", "a pup"), ("a cat", "a kitten")]
BOTH = {
    "vatex.jsonl": [
        {
            "doc_id": n,
            "target": "answer",
            "x_CIDEr": {"pred": p, "answer": [r], "video_id": f"v{n}"},
        }
        for n, (p, r) in enumerate(PAIRS)
    ],
    "refcoco.jsonl": [
        {"doc_id": n, "refcoco_CIDEr": {"pred": p, "answer": [r], "ann_id": 7}}
        for n, (p, r) in enumerate(PAIRS)
    ],
    "old-lmms.json": {
        "args": {},
        "logs": [
            {"doc_id": n, "doc": {}, "Bleu_1": {"pred": p, "answer": r}}
            for n, (p, r) in enumerate(PAIRS)
        ],
    },
    "factory.jsonl": [{"prompt": "Say it.", "predict": p, "label": r} for p, r in PAIRS],
    "swift2.jsonl": [{"query": "Say it.", "response": p, "label": r} for p, r in PAIRS],
    "swift3.jsonl": [
        {"response": p, "labels": r, "messages": [], "images": [{"path": f"{n}.jpg"}]}
        for n, (p, r) in enumerate(PAIRS)
    ],
    "aac.csv": "caption_predicted,caption_1\n" + "".join(f"{p},{r}\n" for p, r in PAIRS),
    "dcase.csv": "fname,candidates,mult_references\n"
    + "".join(f"{p}.wav,{p},['{r}']\n" for p, r in PAIRS),
}


@pytest.mark.parametrize("name", BOTH)
def test_files_with_both_sides(save, name):
    predicted, expected = read_both(save(name, BOTH[name]))
    assert list(zip(predicted.texts, expected.texts, strict=True)) == PAIRS


def test_swift_names_images_only_if_each_has_one_row(save):
    rows = BOTH["swift3.jsonl"]
    assert read_predictions(save("a.jsonl", rows)).ids == ["0.jpg", "1.jpg"]
    assert read_predictions(save("a.jsonl", rows + rows[:1])).positional


def test_vatex_is_english_unless_told(save):
    path = save("a.json", [{"videoID": "v_1", "enCap": ["a dog", "a pup"], "chCap": ["狗"]}])
    assert read_references(path).to_dict() == {"v_1": ["a dog", "a pup"]}
    assert read_references(path, {"reference": "chCap"}).texts == ["狗"]
    with pytest.raises(InputError, match="no character of"):
        score_captions({"v_1": "一只狗"}, path, language="zh")


def test_r2gen(save):
    parts = {
        split: [{"id": f"CXR{n}", "report": f"report {n}", "image_path": ["0.png", "1.png"]}]
        for n, split in enumerate(["train", "test"])
    }
    path = save("annotation.json", parts)
    assert read_references(f"{path}#test").to_dict() == {"CXR1": ["report 1"]}
    with pytest.raises(InputError, match=r"annotation\.json#test"):
        score_captions({"CXR1": "a"}, path)
    lines = save("res.csv", '"no mass , no fluid ."\nlungs are clear .\n')
    assert read_predictions(lines).texts == ["no mass , no fluid .", "lungs are clear ."]


def test_a_text_file_for_each_image(save, tmp_path):
    for name, text in {"b.txt": "1girl, long hair\n", "a.txt": "", "a.png": ""}.items():
        save(f"d/{name}", text)
    assert listed(read_tags(tmp_path / "d")) == {"a": [], "b": ["1girl", "long hair"]}
    assert read_predictions(tmp_path / "d").to_dict() == {"a": [""], "b": ["1girl, long hair"]}


def test_longer_text_files_may_be_images_or_shards(save, tmp_path):
    save("d/7.txt", "a dog\na pup\n")
    save("d/8.txt", "a cat\na kitten\n")
    with pytest.raises(InputError, match='layout="per-image"` or `reference_layout="shards"'):
        read_references(tmp_path / "d")
    by_image = read_references(tmp_path / "d", reference_layout="per-image")
    assert by_image.to_dict() == {"7": ["a dog", "a pup"], "8": ["a cat", "a kitten"]}
    parallel = read_references(tmp_path / "d", reference_layout="shards")
    assert parallel.to_dict() == {0: ["a dog", "a cat"], 1: ["a pup", "a kitten"]}


PLAIN = {"img_1": ["C1", "C2"], "img_2": ["C3"], "img_3": []}
NUMBERED = {"a.jpg": ["3", "10"], "b.jpg": ["0"]}
TAG_FILES = [
    ("clef2017.txt", "img_1\tC1,C2\nimg_2\tC3\nimg_3\n", PLAIN),
    ("clef2022.csv", "img_1|C1;C2\nimg_2|C3\nimg_3|\n", PLAIN),
    ("clef2023.csv", "ID\tcuis\nimg_1\tC1;C2\nimg_2\tC3\nimg_3\t\n", PLAIN),
    ("clef2025.csv", "ID,CUIs\nimg_1,C1;C2\nimg_2,C3\nimg_3,\n", PLAIN),
    ("roco.txt", "img_1\t\tC1\tC2\nimg_2\t\tC3\nimg_3\t\n", PLAIN),
    ("hico.txt", "a.jpg,3 10\nb.jpg,0\n", NUMBERED),
    ("hpa.csv", "Id,Target\na.jpg,3 10\nb.jpg,0\n", NUMBERED),
    ("imet.csv", "id,attribute_ids\na.jpg,3 10\nb.jpg,0\n", NUMBERED),
    (
        "fasttext.txt",
        "__label__a x __label__b\n\n__label__c 7\n",
        {"0": [*"ab"], "1": [], "2": ["c"]},
    ),
    ("prob.txt", "__label__a 1.00001 __label__b 1e-05\n", {"0": {"a": 1.00001, "b": 1e-05}}),
    ("xc.txt", "3 9 5\n0,4 7:0.5\n 3:0.2\n2 1:1\n", {"0": ["0", "4"], "1": [], "2": ["2"]}),
    ("xc-scores.txt", "2 5\n4:0.9 0:0.1\n\n", {"0": {"4": 0.9, "0": 0.1}, "1": {}}),
    ("libsvm.txt", "6,7 1:0.5\n2 1:0.1\n", {"0": ["6", "7"], "1": ["2"]}),
    (
        "pairs.csv",
        "image,tag2,score2,tag1,score1\n1,b,.2,a,.9\n2,,,c,.5\n",
        {"1": {"a": 0.9, "b": 0.2}, "2": {"c": 0.5}},
    ),
    ("pairs.txt", "1,a,.9,b,.2\n2,c,.5\n", {"1": {"a": 0.9, "b": 0.2}, "2": {"c": 0.5}}),
    ("joined.csv", "image,tags,scores\n1,a|b,.9|.2\n", {"1": {"a": 0.9, "b": 0.2}}),
    ("printed.csv", "image,tags,probs\n1,['a' 'b'],[0.9 0.2]\n", {"1": {"a": 0.9, "b": 0.2}}),
]


@pytest.mark.parametrize(("name", "text", "expected"), TAG_FILES)
def test_tag_files(save, name, text, expected):
    assert (
        listed(
            read_tags(
                save(name, text), "prediction" if "score" in text or "prob" in text else "truth"
            )
        )
        == expected
    )


def test_kaggle_joins_labels_with_spaces(save):
    path = save("train.csv", "image_name,tags\na,clear road\nb,haze\n")
    for told in ({"separator": " "}, {"truth_layout": "kaggle"}):
        assert listed(read_tags(path, "truth", **told)) == {"a": ["clear", "road"], "b": ["haze"]}
    predictions = save("p.csv", "image,tags\na,clear|road\nb,haze\n")
    assert score_tags(predictions, path, "F1", separator=" ")["F1"] == 1


def test_nih(save):
    text = "Image Index,Finding Labels,Follow-up #,OriginalImage[Width,Height],\n"
    text += "1.png,Mass|Edema,0,2894,2729\n2.png,No Finding,1,2500,2048,\n"
    expected = {"1.png": ["Mass", "Edema"], "2.png": ["No Finding"]}
    assert listed(read_tags(save("a.csv", text), "truth")) == expected


def test_an_id_and_then_numbers_are_a_matrix(save):
    truth = save("t.txt", "a1.jpg 1 0 0\nb2.jpg 0 0 1\n")
    run = save("run.txt", "b2.jpg 0.9 1 0.2 0 0.5 1\na1.jpg 0.7 1 0.1 0 0.3 0\n")
    plain = save("p.csv", "b2.jpg,0.9,0.2,0.5\na1.jpg,0.7,0.1,0.3\n")
    assert [score_tags(each, truth, "P@1")["P@1"] for each in (run, plain)] == [0.5, 0.5]
    with pytest.raises(InputError, match="its own list of concepts"):
        read_tags(save("run.txt", "a 0.9 1 0.2 0 0.5 1\nb 0.7 1 0.1 0\n"))


def test_marks(save):
    truth = read_tags(save("a.csv", "image,cat,dog,Notes\na,X,,dark\nb,,✓,\nc,yes,yes,\n"), "truth")
    assert (truth.vocabulary, truth.values.tolist()) == (["cat", "dog"], [[1, 0], [0, 1], [1, 1]])


def test_voc_needs_its_split_and_brings_its_coding(save, tmp_path):
    save("Main/cat_val.txt", "000001  1\n000002 -1\n000003  0\n")
    save("Main/cat_train.txt", "000009  1\n")
    save("Main/val.txt", "000001\n000002\n000003\n")
    with pytest.raises(InputError, match="Main#val"):
        read_tags(tmp_path / "Main", "truth")
    save("run/comp1_cls_val_cat.txt", "000003 0.9\n000002 0.8\n000001 0.7\n")
    # The difficult image is left out, so the true one is second.
    assert score_tags(tmp_path / "run", f"{tmp_path}/Main#val", "MAP")["MAP"] == 0.5


def test_xml_objects(save, tmp_path):
    def annotation(*objects):
        return f"<annotation>{''.join(f'<object>{o}</object>' for o in objects)}</annotation>"

    gone = "<name>sky</name><deleted>1</deleted>"
    person = "<name> person\n</name><part><name>hand</name></part>"
    hard = "<name>cat</name><difficult>1</difficult>"
    save("d/a.xml", annotation(gone, person, hard))
    save("d/b.xml", annotation(hard, "<name>cat</name>"))
    expected = {"a": {"person": 1, "cat": 0}, "b": {"cat": 1}}
    assert listed(read_tags(tmp_path / "d", "truth")) == expected
    save("d/c.xml", "<annotation>")
    with pytest.raises(InputError, match=r"c\.xml is not well-formed"):
        read_tags(tmp_path / "d", "truth")


def test_real_voc_and_hico(data):
    """The counts are those that the data sets state."""
    voc = read_tags(f"{data}/datasets/voc2007/ImageSets/Main#test", "truth")
    assert (len(voc), len(voc.vocabulary), voc.coding) == (4952, 20, "voc")
    hico = read_tags(data / "datasets/hico/hico_600_annots.txt", "truth")
    assert (len(hico), len(hico.vocabulary), len(hico.indices)) == (9658, 600, 20268)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.parquet", "a.npz"])
def test_an_export_of_voc_keeps_its_difficult_cases(cli, data, tmp_path, name):
    split = load_split("voc2007", "val", mirror=data)
    words = ["voc2007", "--split", "val", "--mirror", data, "--to", tmp_path / name]
    assert cli("data", "export", *words).status == 0
    scores = np.random.default_rng(0).random((len(split), 20))
    named = {"scores": scores, "image_ids": split.ids, "tags": split.vocabulary}
    found, expected = (score_tags(named, truth, "MAP") for truth in (tmp_path / name, split))
    assert found["MAP"] == pytest.approx(expected["MAP"], abs=1e-12)
