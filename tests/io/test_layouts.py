"""Each framework's file, written out by hand in its own shape."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from annoeval import score_captions
from annoeval.errors import InputError
from annoeval.io.ids import match_ids
from tests.support.reading import read_both, read_predictions, read_references

DOG, CAT = "a dog runs", "a cat sleeps"
DOGS, CATS = ["A dog, running.", "It's a dog"], ["A cat naps.", 'The "cat"']
NAMES = [f"COCO_val2014_{number:012}.jpg" for number in (42, 7)]
ROWS = list(zip((42, 7), NAMES, (DOG, CAT), (DOGS, CATS), strict=True))
COCO = {
    "images": [{"id": i, "file_name": name} for i, name, *_ in ROWS],
    "annotations": [{"id": 1, "image_id": i, "caption": t} for i, *_, r in ROWS[::-1] for t in r],
}
RESULTS = [{"image_id": i, "caption": p} for i, _, p, _ in ROWS]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def karpathy(splits=("test", "test")):
    images = [
        {"filepath": "val2014", "filename": name, "imgid": row, "cocoid": i, "split": split}
        | {"sentences": [{"raw": text, "tokens": ["x"]} for text in refs]}
        for row, ((i, name, _, refs), split) in enumerate(zip(ROWS, splits, strict=True))
    ]
    return {"images": images, "dataset": "coco"}


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def paired(predictions, references):
    rows = match_ids(predictions, references).positions
    return [predictions.texts[row] for row in rows], list(references.to_dict().values())


PREDICTIONS = {
    "coco.json": RESULTS[::-1],
    "padded.json": RESULTS + RESULTS[:1],
    "ofa.json": [{"image_id": str(i), "caption": p} for i, _, p, _ in ROWS],
    "oscar.tsv": "".join(
        f"{i}\t{json.dumps([{'caption': p, 'conf': 0.9}, {'caption': 'no', 'conf': 0.1}])}\n"
        for i, _, p, _ in ROWS
    ),
    "eval.json": {"overall": {}, "imgToEval": {str(r["image_id"]): r for r in RESULTS}},
    "mmpretrain.json": [{"image_id": f"{i:012}", "pred_caption": p} for i, _, p, _ in ROWS],
    "submission.json": [{"image_id": i, "caption": [p]} for i, _, p, _ in ROWS],
    "llava.jsonl": lines(
        {"question_id": i, "prompt": "Say.", "text": p, "answer_id": "x"} for i, _, p, _ in ROWS
    ),
    "fairseq.log": f"| loading\nH-1\t-1\tx\nD-1\t-1\t{CAT}\nD-1\t-2\tno\nD-0\t-1\t{DOG}\nDone",
    "pipeline.json": [[{"generated_text": DOG}], [{"generated_text": CAT}]],
    "keyed.json": {NAMES[1]: CAT, NAMES[0]: DOG},
    "keyed.jsonl": lines([{"7": CAT}, {"42": DOG}, {"7": CAT}]),
    "batches.json": [RESULTS[1:], [], RESULTS[:1]],
    "columns.json": {"image_id": [7, 42], "caption": [CAT, DOG]},
    "pandas.json": pd.DataFrame(RESULTS).to_json(),
    "pandas-split.json": pd.DataFrame(RESULTS).to_json(orient="split"),
    "pandas-index.json": pd.DataFrame(RESULTS).to_json(orient="index"),
    "pandas.csv": pd.DataFrame(RESULTS[::-1]).to_csv(),
    "bare.csv": f"7,{CAT}\n42,{DOG}\n",
    "one-column.csv": f"caption\n{DOG}\n{CAT}\n",
    "other-id.csv": f"photo_id,caption\n7,{CAT}\n42,{DOG}\n",
    "numbered.txt": f"007 {CAT}\n042 {DOG}\n009 another\n",
    "colons.txt": f"7.jpg: {CAT}\n42.jpg: {DOG}\n",
    "lines.txt": f"{DOG}\n{CAT}\n\n",
}
REFERENCES = {
    "coco.json": COCO,
    "karpathy.json": karpathy(),
    "blip.json": [{"image": f"val2014/{name}", "caption": refs} for _, name, _, refs in ROWS],
    "ofa.tsv": "".join(
        f"{i + 1}\t{i}\t{'&&'.join(r)}\tdog\t{'A' * 200_000}\n" for i, *_, r in ROWS
    ),
    "textcaps.json": {
        "data": [
            {"image_id": str(i), "caption_str": t, "reference_strs": r}
            for i, *_, r in ROWS
            for t in r
        ]
    },
    "kaggle.txt": pd.DataFrame(
        [{"image": name, "caption": t} for _, name, _, r in ROWS for t in r]
    ).to_csv(index=False),
    "kaggle30k.csv": "image_name| comment_number| comment\n"
    f"42.jpg| 0| {DOGS[0]}\n42.jpg| 1   {DOGS[1]}\n7.jpg| 0| {CATS[0]}\n7.jpg| 1| {CATS[1]}\n",
    "flickr.token": "".join(f"{i}.jpg#{n}\t{t}\n" for i, *_, r in ROWS for n, t in enumerate(r)),
    "hub.jsonl": lines({"question_id": name, "id": 1, "answer": r} for _, name, _, r in ROWS),
    "nocaps.jsonl": lines({"image_id": i, "annotations_captions": r} for i, *_, r in ROWS),
    "wide.csv": pd.DataFrame(
        [{"id": i, "caption_1": r[0], "caption_2": " ", "caption_3": r[1]} for i, *_, r in ROWS]
    ).to_csv(index=False),
    "tuples.csv": pd.DataFrame([{"id": i, "refs": tuple(r)} for i, *_, r in ROWS]).to_csv(),
    "scalars.csv": pd.DataFrame(
        [{"id": i, "refs": list(np.array(r))} for i, *_, r in ROWS]
    ).to_csv(),
    "msrvtt.json": {"videos": [{}], "sentences": COCO["annotations"][2:] + COCO["annotations"][:2]},
    "by-row.json": pd.DataFrame(
        [{"image": name, "caption": t} for _, name, _, r in ROWS for t in r]
    ).to_json(orient="index"),
    "numpy.csv": pd.DataFrame([{"id": i, "refs": np.array(r)} for i, *_, r in ROWS]).to_csv(),
}
VLMEVALKIT = pd.DataFrame(
    [{"index": i, "question": "Say.", "answer": str(r), "prediction": p} for i, _, p, r in ROWS]
)
BOTH = {
    "magic.json": [{"image_name": n, "captions": r, "prediction": p} for _, n, p, r in ROWS],
    "samples.jsonl": lines(
        {"doc_id": row, "target": str(r), "filtered_resps": p}
        | {"coco_CIDEr": {"answer": r, "pred": p, "image_id": i, "id": 1}}
        for row, (i, _, p, r) in enumerate(ROWS)
    ),
    "vlmevalkit.tsv": VLMEVALKIT.to_csv(sep="\t", index=False, quoting=1),
    "vlmevalkit.json": VLMEVALKIT.to_json(orient="records"),
}
EXPECTED = ([DOG, CAT], [DOGS, CATS])


@pytest.mark.parametrize("name", PREDICTIONS)
def test_predictions(save, name):
    assert (
        paired(read_predictions(save(name, PREDICTIONS[name])), read_references(COCO)) == EXPECTED
    )


@pytest.mark.parametrize("name", REFERENCES)
def test_references(save, name):
    references = read_references(save(name, REFERENCES[name]))
    assert paired(read_predictions(RESULTS), references) == EXPECTED


@pytest.mark.parametrize("name", BOTH)
def test_a_file_with_its_own_references(save, name):
    path = save(name, BOTH[name])
    assert paired(*read_both(path)) == EXPECTED
    assert paired(read_predictions(path), read_references(COCO)) == EXPECTED


def test_frames_and_their_files(tmp_path):
    import datasets

    frame = pd.DataFrame([{"image_id": i, "pred": p, "refs": r} for i, _, p, r in ROWS])
    frame.to_parquet(tmp_path / "a.parquet")
    VLMEVALKIT.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    shuffled = datasets.Dataset.from_pandas(frame[::-1], preserve_index=False).select([1, 0])
    sources = [frame, frame.set_index("image_id"), pa.table(frame), shuffled, *tmp_path.iterdir()]
    for source in sources:
        assert paired(*read_both(source)) == EXPECTED
        assert read_predictions(source).ids == [42, 7] or source.suffix == ".xlsx"


def test_objects_in_memory():
    from pycocotools.coco import COCO as Api

    api = Api()
    api.dataset = COCO | {"info": {}}
    api.createIndex()
    chat = [{"role": "user", "content": "Say."}, {"role": "assistant", "content": DOG}]
    for source in [
        api.loadRes([dict(record) for record in RESULTS]),
        {np.int64(7): [CAT], 42.0: [{"caption": DOG}]},
        [(7, CAT), (42, DOG)],
        np.array([DOG, CAT]),
        pd.Series({7: CAT, 42: DOG}),
        [[{"generated_text": chat}], [{"generated_text": CAT}]],
    ]:
        assert paired(read_predictions(source), read_references(api)) == EXPECTED


def test_shards_and_parallel_files(save, tmp_path):
    shards = [
        save("p_rank0.json", RESULTS[:1]),
        save("p_rank1.json", RESULTS),
        save("p_rank2.json", []),
    ]
    for source in (shards, tmp_path, str(tmp_path / "p_rank*.json")):
        assert read_predictions(source).to_dict() == {42: [DOG], 7: [CAT]}
    files = [save("1.txt", "a\n\n\n"), save("2.txt", "b\nc")]
    assert read_references(files).to_dict() == {0: ["a", "b"], 1: ["c"]}
    with pytest.raises(InputError, match=r"one line for each image.*3\.txt has 1"):
        read_references([*files, save("3.txt", "d\n")])
    with pytest.raises(InputError, match=r"pathlib\.Path"):
        read_references([str(file) for file in files])


def test_karpathy_splits(save):
    path = save("dataset.json", karpathy(("restval", "test")))
    assert read_references(path).ids == [7]
    assert "test is used" in read_references(path).notes[0]
    assert read_references(f"{path}#train").ids == [42]
    assert read_references(f"{path}#all").ids == [42, 7]
    with pytest.raises(InputError, match="never 'val', only 'restval', 'test'"):
        read_references(f"{path}#val")


def test_llava_answers_join_through_the_question_file(save):
    asked = [{"question_id": q, "image": NAMES[1 - q], "text": "Say."} for q in (0, 1)]
    questions = save("questions.jsonl", lines(asked))
    answers = read_predictions([{"question_id": 0, "text": CAT}, {"question_id": 1, "text": DOG}])
    assert paired(answers, read_references([questions, save("r.json", COCO)])) == EXPECTED
    with pytest.raises(InputError, match="text is the prompt"):
        read_references(questions)


def test_vizwiz_drops_what_its_own_evaluation_drops():
    flags = [(True, False), (False, True), (False, False), (True, False)]
    marked = [
        record | {"is_rejected": rejected, "is_precanned": canned}
        for record, (rejected, canned) in zip(COCO["annotations"], flags, strict=True)
    ]
    references = read_references(COCO | {"annotations": marked})
    assert references.to_dict() == {42: DOGS[:1]}
    assert "3 rejected" in references.notes[0]


def test_field_options():
    records = [{"photo": 1, "shot": 5, "caption": "a", "text": "b"}]
    with pytest.raises(InputError, match=r"'caption', 'text' could each.*\"prediction\": \"text"):
        read_predictions(records)
    fields = {"id": "Photo", "prediction": "text"}
    assert read_predictions(records, fields).to_dict() == {1: ["b"]}
    assert read_references(COCO, fields).ids == read_references(RESULTS, fields).ids == [42, 7]
    with pytest.raises(InputError, match="no field 'txet'"):
        read_predictions(records, {"prediction": "txet"})
    with pytest.raises(InputError, match="which field names the image"):
        read_predictions([{"shot": 2, "caption": "a"}, {"shot": 1, "caption": "b"}])


@pytest.mark.parametrize("caption", [[], None, float("nan"), 3, ["a", "b"], {}])
def test_a_bad_prediction_is_named(caption):
    with pytest.raises(InputError, match="record 2: expected"):
        read_predictions([RESULTS[0], {"image_id": 7, "caption": caption}])


@pytest.mark.parametrize(
    ("read", "source", "message"),
    [
        (read_predictions, [RESULTS[0], {"image_id": 7}], "record 2: expected a caption"),
        (read_predictions, [RESULTS[0], {"caption": "a"}], "record 2: expected an image id"),
        (read_predictions, [*RESULTS, {"image_id": "7", "caption": "b"}], "image 7 twice"),
        (read_predictions, {1: "a" * 100_001}, "image 1: .* 100,000 characters"),
        (read_predictions, [], "is empty"),
        (read_predictions, np.array(3), "no known layout"),
        (
            read_predictions,
            pd.DataFrame({"caption": ["a", "b"]}, [42, 7]),
            "which field names the image",
        ),
        (read_references, {1: ["a"], 2: ["", " "]}, "image 2: no reference"),
        (read_references, {1: ["a dog"] * 1001}, "1,000 references"),
        (read_both, RESULTS, "references="),
    ],
)
def test_refusals(read, source, message):
    with pytest.raises(InputError, match=message):
        read(source)


@pytest.mark.parametrize(
    ("name", "images", "texts"),
    [
        ("captions/coco-test/references.json", 5000, 25010),
        ("captions/coco-test/references-by-file-name.json", 5000, 25010),
        ("captions/nocaps-in-domain/viecap.json", 417, 4170),
        ("captions/e2e/references.csv", 630, 4693),
        ("captions/audiocaps/references.csv", 975, 4875),
        ("captions/chinese/flickr8k-cn.txt", 8091, 40455),
        ("captions/german", 1000, 5000),
        ("captions/nlg-eval/ref*.txt", 2, 4),
        ("datasets/flickr8k-kaggle/captions.txt", 8091, 40455),
        ("datasets/iapr-captions/IAPR_2012_captions.txt", 19625, 19625),
    ],
)
def test_real_references(data, name, images, texts):
    references = read_references(data / name)
    assert (len(references), len(references.texts)) == (images, texts)


def test_real_flickr_token_file(data, tmp_path):
    import tarfile

    with tarfile.open(data / "datasets/flickr30k/flickr30k.tar.gz") as archive:
        (tmp_path / "tokens").write_bytes(archive.extractfile("results_20130124.token").read())
    references = read_references(tmp_path / "tokens")
    assert (len(references), len(references.texts)) == (31783, 158915)


def test_one_system_from_a_file_of_several(data):
    path = data / "captions/thumb/judgements.jsonl"
    with pytest.raises(InputError, match="FILE#FIELD=VALUE"):
        read_predictions(path)
    assert len(read_predictions(f"{path}#SYS=Up-Down")) == 500


def test_the_test_split_is_never_assumed_for_training(save):
    path = save("dataset.json", karpathy(("train", "test")))
    with pytest.raises(InputError, match="json#train"):
        read_references(path, training=True)
    assert read_references(f"{path}#train", training=True).ids == [42]


def test_lists_of_records_by_split(save):
    path = save("a.json", {"train": RESULTS[:1], "test": RESULTS[1:]})
    assert read_references(f"{path}#test").to_dict() == {7: [CAT]}


@pytest.mark.parametrize(
    "save_as",
    [
        lambda frame, path: frame.to_csv(path),
        lambda frame, path: frame.to_json(path),
        lambda frame, path: frame.to_json(path, orient="split"),
        lambda frame, path: frame.to_parquet(path),
    ],
)
def test_a_saved_index_is_not_dropped(tmp_path, save_as):
    path = tmp_path / "frame"
    save_as(pd.DataFrame({"caption": [CAT, DOG]}, NAMES[::-1]), path)
    assert paired(read_predictions(path), read_references(COCO)) == EXPECTED
    save_as(pd.DataFrame({"caption": [CAT, DOG, DOG]}, [7, 42, 9]), path)
    with pytest.raises(InputError, match='"id": "row"'):
        read_predictions(path)
    save_as(pd.DataFrame({"pred": [CAT, DOG, DOG], "ref": [*"abc"]}, [7, 42, 9]), path)
    assert read_both(path)[0].texts == [CAT, DOG, DOG]


@pytest.mark.parametrize(
    ("name", "line"),
    [("a.txt", "{} {}"), ("a.csv", "{},{}"), ("a.tsv", '{}\t[{{"caption": "{}", "conf": 1}}]')],
)
def test_ids_with_letters_need_no_header(save, name, line):
    captions = {"00a1f3": [DOG], "video7": [CAT], "b2-c_9": [DOG]}
    text = "\n".join(line.format(key, texts[0]) for key, texts in captions.items())
    assert read_predictions(save(name, text)).to_dict() == captions


def test_pairs_and_lists_of_words():
    for source in ({"a": DOGS}.items(), [("a", DOGS)]):
        assert read_references(source).to_dict() == {"a": DOGS}
    with pytest.raises(InputError, match="join them with spaces"):
        read_references({1: [DOG.split(), CAT.split()]})


def test_ids_can_be_ignored():
    assert read_predictions({42: DOG, 7: CAT}, {"id": "row"}).positional


def test_a_column_of_blanks_is_pointed_out():
    result = score_captions({42: "", 7: " "}, COCO, "BLEU-1")
    assert "every prediction is empty" in result.notes[0]


@pytest.mark.parametrize("name", ["text", "Caption", "captions", "data", "image"])
@pytest.mark.parametrize("other", ["cat", "name"])
@pytest.mark.parametrize("wrap", [str, lambda text: [{"caption": text}]])
def test_an_image_may_be_called_like_a_field(name, other, wrap):
    content = {name: wrap(DOG), other: wrap(CAT)}
    for read in (read_predictions, read_references):
        assert read(content).to_dict() == {name: [DOG], other: [CAT]}


def test_lists_under_a_fields_name_may_be_a_column():
    content = {"text": ["dog"], "cat": ["cat"]}
    with pytest.raises(InputError, match='layout="keyed"` or `layout="columns"'):
        read_predictions(content)
    assert read_predictions(content, layout="keyed").to_dict() == content


@pytest.mark.parametrize(
    "content",
    [
        {"image_id": ["a", "b"], "caption": [DOG, CAT], "prompt": DOGS, "question": CATS},
        {"clip_id": ["a", "b"], "caption": [DOG, CAT], "prompt": DOGS},
        {"results": [{"id": "a", "text": DOG}, {"id": "b", "text": CAT}], "about": "my run"},
    ],
)
def test_other_sentences_do_not_make_fields_into_ids(content):
    assert read_predictions(content).to_dict() == {"a": [DOG], "b": [CAT]}
