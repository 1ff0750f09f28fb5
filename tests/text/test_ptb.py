import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annoeval.text import ptb, scanner
from annoeval.text.ptb import following, tokenize, whole_tokens
from annoeval.text.ptb.rules import RULES
from conformance.tokens import GOLDEN, PROBES, jar_lines, toolkit_tokens
from tests.support.ptb_strings import generated, mutated
from tests.support.ptb_texts import texts_in

FILES = json.loads(GOLDEN.read_text(encoding="utf-8"))["files"]
RECORDED = json.loads(PROBES.read_text(encoding="utf-8"))
FAMILIES = {
    name: (probes, lower_case)
    for group, lower_case in [("as written", False), ("with -lowerCase", True)]
    for name, probes in RECORDED[group].items()
}
INPUTS = [text for probes, _ in FAMILIES.values() for text in probes]


def strings(texts, rest=None):
    return [" ".join(tokens) for tokens in tokenize(texts, rest).to_lists()]


def whole_strings(texts, rest=None, lower_case=False):
    return [" ".join(line) for line in whole_tokens(texts, rest, lower_case=lower_case).to_lists()]


def assert_as_jar(texts, lower_case=False):
    found = whole_strings(texts, lower_case=lower_case)
    rows = zip(texts, found, jar_lines(texts, lower_case), strict=True)
    assert [row for row in rows if row[1] != row[2]][:5] == []


def assert_as_toolkit(texts):
    rows = zip(texts, strings(texts), toolkit_tokens(texts), strict=True)
    assert [row for row in rows if row[1] != row[2]][:5] == []


@pytest.mark.parametrize("family", FAMILIES)
def test_probes(family):
    probes, lower_case = FAMILIES[family]
    found = {text: whole_strings(text.split("\n"), lower_case=lower_case) for text in probes}
    assert {text: "\n".join(lines) for text, lines in found.items()} == probes


def test_every_rule_has_a_probe():
    scans = [scanner.scan(ptb._automaton(), text.split("\n")) for text in INPUTS]
    used = {rule for scan in scans for rule in scan.rules.tolist()}
    assert used == set(range(1, len(RULES)))


@pytest.mark.parametrize("name", FILES)
def test_goldens(name):
    texts, expected = zip(*FILES[name], strict=True)
    assert strings(texts) == list(expected)


def test_real_captions(java, data):
    patterns = ["captions/*/*", "datasets/flickr*/*.*[zp]", "datasets/coco-mini/captions*"]
    patterns += ["datasets/iapr-*/**/*.*", "datasets/vg-samples/region*/*"]
    paths = [path for pattern in patterns for path in sorted(data.glob(pattern))]
    texts = [text for path in paths for text in texts_in(path)]
    assert len(texts) > 400_000
    assert_as_toolkit(texts)


def test_generated_strings(java):
    assert_as_toolkit(generated(seed=1, count=150_000) + generated(2, 5_000, longest=60))


@pytest.mark.parametrize("lower_case", [False, True])
def test_whole_output(java, lower_case):
    assert_as_jar(generated(seed=5, count=40_000) + mutated(INPUTS, 6, 40_000), lower_case)


def test_every_character(java):
    """Alone, in a word, in a number, after a hyphen, and in a tag, where only its case changes."""
    codes = [*range(0xD800), *range(0xE000, 0x10600), *range(0x10C00, 0x1F700, 7)]
    assert_as_toolkit(["{0} q{0}q 1{0}1 q-{0} <!q{0}>".format(chr(code)) for code in codes])


CONTEXTS = ["plan B.", "The", "The end", "", " ", "\xa0\r", "\x1f", "<b>", "No.", "5", "etc.5"]
CONTEXTS += ["1.jpg", ":)", "we'll", "'99", "\nA\n", "<a\nb> c", "PTY.", "Ltd", "http://a.b\xa0"]
CONTEXTS += ["etc.", "U.S."]


@pytest.mark.parametrize("strings", [strings, whole_strings])
@given(st.lists(st.sampled_from(CONTEXTS), max_size=30), st.sets(st.integers(0, 30)))
def test_parts_give_the_whole(strings, texts, cuts):
    bounds = [0, *sorted(cuts), 30]
    parts = [strings(texts[start:stop], following(texts, stop)) for start, stop in pairwise(bounds)]
    assert [line for part in parts for line in part] == strings(texts)


@pytest.mark.parametrize("strings", [strings, whole_strings])
def test_each_caption_alone_gives_the_whole(strings):
    texts = generated(seed=3, count=5_000, longest=5)
    alone = [strings([text], following(texts, stop))[0] for stop, text in enumerate(texts, 1)]
    assert alone == strings(texts)


@pytest.mark.parametrize("rest", [None, "", "The\n"])
def test_blocks_give_the_whole(monkeypatch, rest):
    texts = ["plan B.", "", "", "", "A", *generated(4, 300), "plan B.", "", "", ""]
    whole = strings(texts, rest)
    monkeypatch.setattr(scanner, "BLOCK", 2)
    assert strings(texts, rest) == whole


OPEN_TAG = ['a <b c="d', 'e"> f']


@pytest.mark.parametrize("tag", [[], OPEN_TAG])
def test_blocks_for_threads_give_the_whole(monkeypatch, tag):
    plain = [text for text in generated(5, 300) if "<" not in text]
    texts = [*plain[:50], "plan B.", *tag, "The", *plain[50:100]]
    whole = strings(texts)
    monkeypatch.setattr(scanner, "cores", lambda: 200)
    monkeypatch.setattr(scanner, "_LEAST_BLOCK", 1)
    assert strings(texts) == whole


def test_captions_apart_are_each_a_file_of_their_own():
    texts = [*OPEN_TAG, "plan B.", "", "dog", *generated(6, 300), "plan B."]
    alone = [tokenize([text], "A\n").to_lists()[0] for text in texts]
    assert ptb.tokenize_apart(texts).to_lists() == alone


def test_following():
    texts = ["a", " ", "b\nc", "d"]
    expected = ["a\n", " \nb c\n", "b c\n", "d", None]
    assert [following(texts, stop) for stop in range(5)] == expected


def test_no_captions():
    assert tokenize([]).to_lists() == tokenize([], "The end").to_lists() == []


@pytest.mark.parametrize("line_break", "\n\r\v\f\u2028\u2029")
def test_a_line_break_in_a_caption_is_a_space(line_break):
    texts = [
        "a b",
        "1 1/2",
        "(55) 123 456",
        "55 123 456",
        "<a b='c d'>",
        "<!a b>",
        ". . .",
        "etc. A",
    ]
    assert whole_strings([text.replace(" ", line_break) for text in texts]) == whole_strings(texts)


def test_lone_surrogates_and_nul_separate_words():
    assert strings(["a\ud800b\udc00c\0d", "É <!a\udc00>"]) == ["a b c d", "é <!a\udc00>"]


@given(st.lists(st.text(st.characters(exclude_categories=()))))
def test_any_text_gives_distinct_words(texts):
    tokens = tokenize(texts)
    assert len(tokens) == len(texts)
    assert len(set(tokens.words)) == len(tokens.words)
    assert all(word and " " not in word for word in tokens.words)


@pytest.mark.parametrize(
    ("unit", "tokens"),
    [("<a ", ["<", "a"]), ("a,", ["a"]), ("a;", ["a"]), ("<!a", ["<", "a"]), ("%", ["%"])],
)
def test_long_runs_of_false_starts(unit, tokens):
    """Each unit starts a long match that fails. Trying them all would take many minutes."""
    assert tokenize([unit * 500_000]).to_lists() == [tokens * 500_000]


@pytest.mark.parametrize("unit", ["a", "7", "-", "!", "a."])
def test_long_tokens(unit):
    assert strings([unit * 100_000]) == [unit * 100_000]


def test_threads_and_pickles():
    batches = [generated(seed, 500) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = pickle.loads(pickle.dumps(list(pool.map(tokenize, batches))))
    assert [tokens.to_lists() for tokens in results] == [tokenize(b).to_lists() for b in batches]
