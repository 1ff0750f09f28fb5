import json
import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from annoeval import CiderReward, InputError
from annoeval.captions.frequencies import Frequencies
from annoeval.captions.idf import build_idf
from annoeval.text import scanner
from annoeval.text.ptb import lexicon

RAW = {
    7: ["A dog runs.", "The dog's ball, in a park."],
    8: ["A cat sits on a mat.", "A cat."],
    9: ["Two birds fly over the park."],
}
WORDS = {
    7: ["a dog runs", "the dog 's ball in a park"],
    8: ["a cat sits on a mat", "a cat"],
    9: ["two birds fly over the park"],
}
IDS = {7: [[1, 2, 3], [4, 2, 5, 6]], 8: [[1, 7, 8], [1, 7]], 9: [[9, 10, 4, 6]]}


def toolkit(references, images, candidates, scorer=None, pick=lambda scores: scores):
    """The toolkit on each candidate, among all images so that the IDF is theirs."""
    others = {image: [""] for image in references}
    return [
        pick((scorer or Cider()).compute_score(references, others | {image: [text]})[1])[
            list(references).index(image)
        ]
        for image, text in zip(images, candidates, strict=True)
    ]


def spelled(references, end=""):
    return {i: [" ".join(map(str, row)) + end for row in rows] for i, rows in references.items()}


def close(expected):
    return pytest.approx(expected, abs=1e-12, rel=0)


def test_raw_references_meet_raw_or_tokenized_candidates():
    expected = toolkit(WORDS, [7, 7, 8], ["a dog", "the dog 's new new toy", ""])
    reward = CiderReward(RAW)
    assert reward([7, 7, 8], ["a dog", "the dog 's new new toy", ""]) == close(expected)
    assert reward([7, 7, 8], ["A dog.", "The dog's new; new toy!", "..."]) == close(expected)
    assert reward([7], [["a", "dog"]]) == close(expected[:1])
    assert reward([7, 8], iter(["a\n dog", " "])) == close([expected[0], 0])
    assert expected[0] > 1


def test_tokenized_text_is_taken_as_it_is():
    candidates = ["A dog runs.", "a  dog\truns", "A cat.\n"]
    found = CiderReward(RAW, tokenized=True)([7, 7, 8], candidates)
    assert found == close(toolkit(RAW, [7, 7, 8], candidates))
    lists = {image: [text.split() for text in group] for image, group in RAW.items()}
    assert CiderReward(lists, tokenized=True)([7, 7, 8], candidates) == close(found)
    assert CiderReward([*lists.values()], tokenized=True)([0, 0, 1], candidates) == close(found)


def test_real_captions_get_the_toolkits_image_scores(data):
    folder = data / "captions" / "coco-test"
    official = json.loads((folder / "puret-official-scores.json").read_text())
    rows = json.loads((folder / "puret.json").read_text())
    captions = {row["image_id"]: row["caption"] for row in rows}
    reward, images = CiderReward(folder / "references.json"), official["image_ids"]
    steps = [images[start : start + 60] for start in range(0, len(images), 60)]
    found = np.concatenate([reward(step, [captions[i] for i in step]) for step in steps])
    assert found == close(official["per_image"]["CIDEr"])


TRICKY = f"{lexicon.FUSED} a A b B no No St mass Mass etc The pte ltd ca 2 12 555 1/2 TV".split()
SPELLING = st.tuples(
    st.sampled_from([*TRICKY, "dog", "cat", "<eos>", "", "anti", "e-mail", "O", "y", "www"]),
    st.sampled_from(["", "", "", "", "", "", ",", ".", "'s", "n't"]),
).map("".join)
CAPTION = st.lists(SPELLING, max_size=4).map(" ".join)


@settings(max_examples=200)
@given(st.lists(CAPTION, min_size=2, max_size=2), st.sampled_from([None, "<eos>"]))
def test_a_reward_does_not_depend_on_the_batch(captions, end):
    references = {0: [f"{text} dog" for text in captions] + [captions[0] + " ."], 1: ["a cat"]}
    reward = CiderReward(references, end_token=end)
    alone = [reward([0], [text])[0] for text in captions]
    assert reward([0, 0, 1], [*captions, "(1/2)"])[:2] == close(alone)


@pytest.mark.parametrize("container", [np.array, list, lambda rows: list(np.int32(rows))])
def test_ids_stop_at_the_end_token_and_count_it(container):
    candidates = container([[1, 2, 0, 9, 9], [4, 2, 5, 99, 99], [0, 0, 0, 0, 0]])
    expected = toolkit(spelled(IDS, " 0"), [7, 7, 8], ["1 2 0", "4 2 5 99 99", "0"])
    assert CiderReward(IDS, end_token=0)(np.array([7, 7, 8]), candidates) == close(expected)


def test_padded_references_lose_their_padding_and_empty_rows():
    padded = np.zeros((3, 2, 6), np.uint32)
    for image, rows in zip(padded, IDS.values(), strict=True):
        for row, ids in zip(image, rows, strict=False):
            row[: len(ids)] = ids
    expected = toolkit(spelled(IDS, " 0"), [9], ["9 10 0"])
    assert CiderReward(padded, end_token=0)([2], [[9, 10, 0, 0]]) == close(expected)
    with pytest.raises(InputError, match="looks like padding"):
        CiderReward(padded)


@pytest.mark.parametrize(
    ("options", "row"),
    [
        ({}, [1, 2, -100, -100]),
        ({"skip_tokens": 0}, [0, 0, 1, 2]),
        ({"skip_tokens": [None, -100, 0]}, [0, 1, 2, -100]),
        ({"end_token": 50, "count_end": False, "skip_tokens": [40]}, [40, 1, 2, 50, 3]),
        ({"end_token": 50, "count_end": False, "skip_tokens": [50]}, [50, 1, 2, 50, 3]),
    ],
)
def test_special_ids_are_not_words(options, row):
    assert CiderReward(IDS, **options)([7], [row]) == close(toolkit(spelled(IDS), [7], ["1 2"]))


def test_large_and_unknown_ids_stay_distinct():
    references = IDS | {10: [[900_000, 1]]}
    rows = [[900_000, 900_001, 900_002, 1], [1, 2, 900_001, 900_001, 77]]
    expected = toolkit(spelled(references), [10, 7], spelled({0: rows})[0])
    assert CiderReward(references, skip_tokens=[])([10, 7], rows) == close(expected)
    assert CiderReward(IDS)([7], rows[1:]) == close(
        toolkit(spelled(IDS), [7], spelled({0: rows})[0][1:])
    )


def test_a_later_batch_may_have_larger_ids():
    reward, rows = CiderReward(IDS), [[1, 2], [1, 2, 5000, 5001, 5000]]
    found = [reward([7], [row])[0] for row in rows]
    assert found == close(toolkit(spelled(IDS), [7, 7], spelled({0: rows})[0]))
    assert reward([7, 8], np.zeros((2, 0), int)).tolist() == [0, 0]


def test_text_gets_its_end_token_once():
    ended = {image: [f"{text} </s>" for text in group] for image, group in WORDS.items()}
    reward = CiderReward(RAW, end_token="</s>", skip_tokens=["<s>", "<pad>"])
    candidates = ["a dog runs", "a dog runs </s>", "<s>A dog runs.</s> cat<pad>", "a dog runs;"]
    expected = toolkit(ended, [7], ["a dog runs </s>"])
    assert reward([7] * 4, candidates) == close(expected * 4)
    assert reward([7] * 3, candidates[:3]) == close(expected * 3)


@pytest.mark.parametrize(("end", "word"), [(".", "3.5"), ("0", "1-0"), ("end", "end-zone")])
def test_an_end_token_inside_a_word_ends_nothing(end, word):
    references = {7: [f"a {word} dog"], 8: ["a cat"]}
    ended = {image: [f"{text} {end}"] for image, (text,) in references.items()}
    reward = CiderReward(references, end_token=end, tokenized=True)
    assert reward([7], [f"{word} dog {end} cat"]) == close(
        toolkit(ended, [7], [f"{word} dog {end}"])
    )


def test_words_that_share_their_first_bytes_stay_distinct():
    words = ["abc", "abcd", "abcde", "abcd\0", "abcdabcd", "a" * 60, "a" * 61, "é", "abcd."]
    references = {7: [" ".join(words[::2])], 8: [" ".join(words[1::2])], 9: ["a"]}
    candidates = [f"{word} abcdabc {word}" for word in words] * 2
    images = [7] * len(words) + [8] * len(words)
    found = CiderReward(references, tokenized=True)(images, candidates)
    assert found == close(toolkit(references, images, candidates))


def test_weights_mix_in_other_scores():
    step = [7, 8], ["a dog runs in a park", "a cat sits"]
    bleu = toolkit(WORDS, *step, Bleu(4), lambda scores: scores[3])
    parts = np.array([toolkit(WORDS, *step), bleu, toolkit(WORDS, *step, Rouge())])
    reward = CiderReward(RAW, weights={"cider": 2, "Bleu_4": 0.5, "ROUGE-L": -1})
    assert reward(*step) == close([2, 0.5, -1] @ parts)


def test_a_table_scores_one_image():
    reward = CiderReward({7: RAW[7]}, idf=build_idf(RAW))
    assert reward([7], ["a dog"]) == close(toolkit(WORDS, [7], ["a dog"]))


def test_a_tables_odd_words_disturb_nothing():
    counts = {("",): 2, ("a b",): 2, ("a",): 2, ("the",): 2, ("park",): 2}
    reward = CiderReward(WORDS, idf=Frequencies.from_mapping(counts, 3), tokenized=True)
    assert reward([7], ["a dog"]) == close(toolkit(WORDS, [7], ["a dog"]))


def test_file_names_find_their_images():
    images = [{"id": image, "file_name": f"{image + 1}.jpg"} for image in RAW]
    rows = [{"image_id": image, "caption": text} for image in RAW for text in RAW[image]]
    reward = CiderReward({"images": images, "annotations": rows})
    assert reward(["8.jpg", "8"], ["a dog"] * 2) == close(toolkit(WORDS, [7, 8], ["a dog"] * 2))


def test_ids_match_in_any_spelling():
    found = CiderReward(RAW)(["7", "COCO_val2014_000000000007.jpg"], ["a dog"] * 2)
    assert found == close(toolkit(WORDS, [7, 7], ["a dog"] * 2))
    assert CiderReward(RAW)([], []).shape == (0,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CiderReward(RAW)([1], ["a"]), "names no image"),
        (lambda: CiderReward(RAW)([7], ["a", "b"]), "1 image ids for 2"),
        (lambda: CiderReward(RAW)([7], [None]), "must be a str"),
        (lambda: CiderReward(RAW)([7], [[1, 2]]), "references are text"),
        (lambda: CiderReward(RAW)([7], ["a " * 10_001]), "limit"),
        (lambda: CiderReward(IDS)([7], ["a dog"]), "references are token ids"),
        (lambda: CiderReward(IDS)([7], np.ones((1, 3))), "row of integers"),
        (lambda: CiderReward(IDS)([7, 8], [[1, 0, 0], [1, 7, 0]]), "looks like padding"),
        (lambda: CiderReward(IDS)([7], [[1, 2.5]]), "row of integers"),
        (lambda: CiderReward(IDS)([7], [[2**40]]), "not under 10,000,000"),
        (lambda: CiderReward(RAW)([7], [["a dog", "a cat"]]), "one by one"),
        (lambda: CiderReward(RAW)([7], [{"generated_text": "a dog"}]), "must be a str"),
        (lambda: CiderReward(RAW)(["7"], {"7": "a dog"}), "not dict"),
        (lambda: CiderReward(IDS | {3: []}), "image 3"),
        (lambda: CiderReward(RAW, end_token=0), "must be words"),
        (lambda: CiderReward({7: RAW[7]}), "one image"),
        (lambda: CiderReward(RAW, weights={"BLEU": 1}), "one score"),
        (lambda: CiderReward(IDS, weights={"METEOR": 1}), "needs words"),
        (lambda: CiderReward(RAW, idf=build_idf(RAW), tokenized=True), "tokenizer 'ptb'"),
        (lambda: CiderReward(RAW, idf=build_idf(RAW), end_token="<eos>"), "lacks the end token"),
        (lambda: CiderReward(IDS, idf=build_idf(RAW, tokenized=True)), "table holds words"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_threads_pickles_and_forks_agree():
    reward = CiderReward(RAW)
    steps = [([7, 8], [f"a dog {'x' * n} {'y' * n} {'x' * n}", "a cat"]) for n in range(1, 40)]
    expected = np.array([toolkit(WORDS, *step) for step in steps])
    with ThreadPoolExecutor(4) as pool:
        assert np.array(list(pool.map(lambda step: reward(*step), steps))) == close(expected)
    assert pickle.loads(pickle.dumps(reward))(*steps[0]) == close(expected[0])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array(pool.starmap(reward, steps[:2])) == close(expected[:2])


def test_metrics_in_threads_find_the_text_already_tokenized(monkeypatch):
    """From Python 3.12 a lazy attribute has no lock, so each thread would tokenize again."""
    threads, gather = [], scanner.gather

    def recorded(*arguments, **options):
        threads.append(threading.current_thread())
        return gather(*arguments, **options)

    monkeypatch.setattr(scanner, "gather", recorded)
    monkeypatch.setattr("annoeval.captions.settings._WORTH_THREADS", 0)
    CiderReward(RAW, weights={"CIDEr": 1, "BLEU-4": 1, "ROUGE-L": 1})
    assert threads == [threading.current_thread()]
