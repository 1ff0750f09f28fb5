"""What decoders leave behind, and other signs that a score would mislead."""

import json

import pytest

from annoeval import CiderReward, InputError, build_idf, score_captions
from annoeval.captions.markers import marked_captions, strip_markers

MARKED = [
    "a dog runs</s>",
    "</s><s>a dog runs</s><pad><pad>",
    "<start> a dog runs <end> cat cat",
    "<BOS> a dog runs <EOS>",
    "startseq a dog runs endseq",
    "start a dog runs end",
    "[CLS] a dog run ##s [SEP] [PAD]",
    "a do@@ g runs",
    "▁a ▁do g ▁runs",
    "a</w> do g</w> runs</w>",
    "a dog runs<|endoftext|>",
    "<s>a dog runs</s> it is a nice day",
    "<|endoftext|>a dog runs<|endoftext|>The next text",
    "a dog runs<|im_end|>\n<|im_start|>user\nThanks.",
    "<|object_ref_start|>a dog<|object_ref_end|>runs<|im_end|>",
    "a dog runs<｜end▁of▁sentence｜>",
    "<think>\nIs it a cat?\n</think>\n\n<answer>a dog runs</answer>",
    "Is it a cat?</think>a dog runs",
    "USER: <image>\nDescribe it. ASSISTANT: a dog runs",
    "[INST] Describe it. [/INST] a dog runs",
    "<|im_start|>user\nDescribe.<|im_end|>\n<|im_start|>assistant\na dog runs<|im_end|>",
    "system\nBe brief.\nuser\nDescribe.\nassistant\na dog runs",
    "user \nDescribe. assistant\na dog runs",
    "User: Describe. Assistant: a dog runs",
    "user\n\nDescribe.assistant\n\na dog runs",
    "<|start_header_id|>assistant<|end_header_id|>\n\na dog runs<|eot_id|>",
    "<start_of_turn>user\nDescribe.<end_of_turn>\n<start_of_turn>model\na dog runs<end_of_turn>",
]
CLEAN = [
    "a <unk> dog, [UNK] and <|unk|>",
    "a shop assistant: she smiles",
    "a shop assistant\n\nShe smiles.",
    "## Heading\ntext",
    "the start of a dead end",
    "a Canon EOS",
    "write to a@@b",
    "2 < 3 [sic]",
]


@pytest.mark.parametrize("text", MARKED)
def test_markers_are_found_and_stripped(text):
    assert marked_captions([text, "a cat"]).keys() == {0}
    assert strip_markers([text]) == ["a dog runs"]


def test_other_text_is_left_alone():
    assert (marked_captions(CLEAN), strip_markers(CLEAN)) == ({}, CLEAN)


REFERENCES = {n: [f"dog {n} runs"] for n in range(20)}


def ending(count, end):
    return {n: texts[0] + end * (n < count) for n, texts in REFERENCES.items()}


def test_most_are_refused_and_fewer_are_counted():
    with pytest.raises(InputError, match=r"11 of 20 .*'</s>'.*markers=\"strip\""):
        score_captions(ending(11, "</s>"), REFERENCES)
    assert "10 of 20" in score_captions(ending(10, "</s>"), REFERENCES, "BLEU-1").notes[0]


def test_the_choice_enters_the_signature():
    stripped, kept = (
        score_captions(ending(20, " <end>"), REFERENCES, "BLEU-1", markers=choice)
        for choice in ("strip", "keep")
    )
    assert (stripped["BLEU-1"], kept["BLEU-1"]) == pytest.approx((1, 3 / 4))
    assert "|markers:strip|" in stripped.signature and "|markers:keep|" in kept.signature


def test_tokens_and_the_reward_keep_what_they_are_given():
    predictions = ending(20, " <end>")
    result = score_captions(predictions, REFERENCES, "BLEU-1", tokenized=True)
    assert (result["BLEU-1"], result.notes) == (pytest.approx(3 / 4), ())
    reward = CiderReward({n: [text] for n, text in predictions.items()})
    with_end, without = reward([0, 0], [predictions[0], "dog 0 runs"])
    assert with_end > without


def test_a_real_systems_score_comes_back(data):
    """PureT's published CIDEr is 138.2."""
    folder = data / "captions/coco-test"
    records = json.loads((folder / "puret.json").read_text())
    marked = {record["image_id"]: record["caption"] + "<|im_end|>" for record in records}
    result = score_captions(marked, folder / "references.json", "CIDEr", markers="strip")
    assert round(100 * result["CIDEr"], 1) == 138.2


@pytest.mark.parametrize(
    ("end", "said"), [(" with", "stop at a word"), (" on a.", "stop at a word")]
)
def test_unfinished_predictions_are_counted(end, said):
    assert said in score_captions(ending(1, end), REFERENCES, "BLEU-1").notes[0]
    longer = REFERENCES | {20: ["a cat"]}
    assert not score_captions(ending(1, end) | {20: "a cat"}, longer, "BLEU-1").notes


def test_blank_predictions_are_counted():
    notes = score_captions(ending(0, "") | {3: ""}, REFERENCES, "BLEU-1").notes
    assert notes == ("1 of the 20 predictions are blank",)


def test_text_that_the_tokenizer_empties_is_refused():
    with pytest.raises(InputError, match="leaves no word of 2 captions"):
        score_captions(["собака", "кошка"], ["собака", "кот"], profile="rouge-score")


@pytest.mark.parametrize(("answer", "noted"), [("A dog.", True), ("a dog", False)])
def test_vlmevalkit_does_not_tokenize(answer, noted):
    texts = enumerate([answer, "a cat"])
    rows = [
        {"index": n, "question": "Say.", "answer": str([t]), "prediction": "a dog"}
        for n, t in texts
    ]
    assert (
        any("VLMEvalKit" in note for note in score_captions(rows, metrics="BLEU-1").notes) == noted
    )
    assert not score_captions(rows, metrics="BLEU-1", tokenized=True).notes


def test_a_digit_does_not_hide_that_the_words_are_lost():
    predictions, references = ["2 собаки бегут", "кошке 3 года"], [["2 собаки"], ["3 кошки"]]
    with pytest.raises(InputError, match="leaves no word of 2 captions"):
        score_captions(predictions, references, profile="rouge-score")
    assert score_captions(["2", "3"], [["2"], ["3"]], profile="rouge-score")["ROUGE-1"] == 1


def test_an_idf_table_does_not_count_markers_unasked():
    plain = {1: ["a dog"], 2: ["a cat"], 3: ["a cat naps"]}
    marked = {image: [f"<start> {text} <end>"] for image, [text] in plain.items()}
    with pytest.raises(InputError, match='markers="strip"'):
        build_idf(marked)
    assert build_idf(marked, markers="strip").digest == build_idf(plain).digest
    assert "<end>" in build_idf(marked, markers="keep").words
    assert "<start>" not in build_idf(marked, skip_tokens="<start>", end_token="<end>").words
