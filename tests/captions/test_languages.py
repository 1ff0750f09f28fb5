import gzip
from functools import cache, partial
from itertools import product

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st

from annoeval import InputError, score_captions
from annoeval.result import split_signature
from annoeval.text.languages import is_foreign, language_code, unsegmented
from annoeval.text.named import tokenize
from tests.support.reading import read_references

PIECES = [
    *"aaabbB15 \n\t\xa0\u3000.,:;!?-'\"`()[]<>&$%*/«»“”’…。，中文カßİΣ²",
    *["  ", " ", " ", " ", "dog", "n't", "'s", "'tis", "cannot", "wanna", "...", "--", "''", "zq"],
    *["&amp;", "&quot;", "<skipped>", "U.S.", "\x1c"],
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)

GERMAN = {
    1: ["Ein Hund läuft über die Wiese.", "Ein brauner Hund rennt auf dem Gras."],
    2: ["Zwei Kinder spielen mit einem Ball."],
}
SCRIPTS = {
    "zh": ["一只狗在草地上跑。", "两只猫。"],
    "ja": ["犬が芝生の上を走っています。", "猫が二匹寝ている。"],
    "th": ["สุนัขกำลังวิ่งอยู่บนสนามหญ้า", "แมวสองตัวนอนบนโซฟา"],
    "km": ["ឆ្កែកំពុងរត់នៅលើស្មៅ", "ឆ្មាពីរកំពុងដេក"],
    "my": ["ခွေးတစ်ကောင်ပြေးနေသည်", "ကြောင်နှစ်ကောင်အိပ်နေသည်"],
}


@cache
def library_tokenizer(name):
    if name == "nltk":
        from nltk import word_tokenize

        return partial(word_tokenize, preserve_line=True)
    if name == "rouge-score":
        from rouge_score.tokenizers import DefaultTokenizer

        return DefaultTokenizer().tokenize
    tokenizer = sacrebleu.BLEU(tokenize=name).tokenizer
    return lambda text: tokenizer(text.rstrip()).split()


@pytest.mark.parametrize("name", ["13a", "intl", "zh", "char", "ja-mecab", "nltk", "rouge-score"])
@settings(max_examples=40)
@given(st.lists(texts, max_size=20))
def test_tokens_are_the_librarys(name, corpus):
    assert tokenize(name, corpus).to_lists() == list(map(library_tokenizer(name), corpus))


def test_13a_on_every_short_run_of_marks_and_digits():
    corpus = ["".join(run) for n in range(7) for run in product("a1.,-", repeat=n)]
    corpus += [
        "&amp;lt; &amp;quot;",
        "a-<skipped>\nb",
        "<skip-\nped>",
        "a-\n",
        "1.\u0663",
        "&l-\nt;",
    ]
    assert tokenize("13a", corpus).to_lists() == list(map(library_tokenizer("13a"), corpus))


@pytest.mark.parametrize("name", ["13a", "rouge-score"])
def test_our_own_tokenizers_on_every_character(name):
    codes = [*range(0xD800), *range(0xE000, 0x20000)]
    pieces = [f"a{chr(code)}B 1{chr(code)}2" for code in codes]
    corpus = [" ".join(pieces[at : at + 500]) for at in range(0, len(pieces), 500)]
    assert tokenize(name, corpus).to_lists() == list(map(library_tokenizer(name), corpus))


@pytest.fixture(scope="module")
def german(data):
    paths = sorted((data / "captions/german").glob("*.gz"))
    return [gzip.decompress(path.read_bytes()).decode().splitlines() for path in paths]


@pytest.fixture(scope="module")
def chinese(data):
    groups = {}
    for line in (data / "captions/chinese/flickr8k-cn.txt").read_text().splitlines():
        key, _, text = line.partition(" ")
        groups.setdefault(key.split("#")[0], []).append(text)
    full = [group for group in groups.values() if len(group) == 5 and all(group)]
    return list(map(list, zip(*full[:300], strict=True)))


def score(streams, metrics=None, **options):
    references = dict(enumerate(map(list, zip(*streams[1:], strict=True))))
    return score_captions(dict(enumerate(streams[0])), references, metrics, **options)


@pytest.mark.parametrize("corpus, code, name", [("german", "de", "intl"), ("chinese", "zh", "zh")])
def test_real_files_give_sacrebleus_score(request, corpus, code, name):
    streams = request.getfixturevalue(corpus)
    result = score(streams, profile="sacrebleu", language=code)
    expected = sacrebleu.corpus_bleu(streams[0], streams[1:], tokenize=name).score / 100
    assert result["BLEU-4"] == pytest.approx(expected, abs=1e-9)
    assert f"|tok:{name}|lang:{code}|" in result.signature


def test_real_files_never_get_english_meteor(german, chinese):
    segmented = [list(map(" ".join, stream)) for stream in chinese]
    for result in (score(german), score(segmented), score(chinese, language="zh")):
        assert result["METEOR"] is None and "English only" in result.undefined["METEOR"]
        assert result["CIDEr"] > 0.3
    with pytest.raises(InputError, match='language="zh"'):
        score(chinese)


@pytest.mark.parametrize(
    "name", ["coco-test/references.json", "audiocaps/references.csv", "e2e/references.csv"]
)
def test_no_part_of_an_english_file_is_taken_for_foreign(data, name):
    english = read_references(data / "captions" / name, None).texts
    for size in (1, 5, 100, len(english)):
        assert not any(is_foreign(english[n : n + size]) for n in range(0, len(english), size))


@pytest.mark.parametrize(
    "corpus, foreign",
    [
        (["Un chien court sur la plage avec une balle."], True),
        (["Un perro corre por el parque con una pelota."], True),
        (["Собака бежит по траве."], True),
        (["개가 잔디 위를 달리고 있다."], True),
        (["Seekor anjing yang sedang berlari di taman."], True),
        (["A piñata in a café in São Paulo.", "Crème brûlée on a plate."], False),
        (["dog barking", "rain", "engine idling"], False),
        ([f"{n} {n + 1} {n + 2}" for n in range(500)], False),
        (["“Stop” — it’s red…", "🐶 🐱 🚌"], False),
    ],
)
def test_what_looks_foreign(corpus, foreign):
    assert is_foreign(corpus) == foreign


@pytest.mark.parametrize("profile, name", [("nltk", "METEOR"), ("rouge-score", "ROUGE-1-stem")])
@pytest.mark.parametrize("language", [None, "de"])
def test_english_stems_are_for_english(profile, name, language):
    result = score_captions(
        {1: "Hund", 2: "Ball"}, GERMAN, name, profile=profile, language=language
    )
    assert result[name] is None and "English only" in result.undefined[name]
    assert result.per_image[name].isna().tolist() == [True, True]


def test_naming_english_overrides_the_guess():
    result = score_captions({1: "Hund", 2: "Ball"}, GERMAN, "METEOR", language="en")
    assert result["METEOR"] > 0 and not result.notes


@pytest.mark.parametrize("profile, name", [("coco", "ROUGE-L"), ("rouge-score", "ROUGE-2")])
def test_case_and_punctuation_do_not_count_where_they_do_not_in_english(profile, name):
    streams = [["«größer» ALS Öl!"], ["Größer als Öl."]]
    result = score(streams, name, profile=profile, language="de")
    assert result[name] == 1 and split_signature(result.signature)["tok"] == "intl-words"


@pytest.mark.parametrize("code", SCRIPTS)
def test_unsegmented_text_needs_its_language(code):
    streams = [SCRIPTS[code]] * 2
    for options in ({}, {"language": "de"}, {"language": code, "tokenized": True}):
        with pytest.raises(InputError, match=f'language="{code}"'):
            score(streams, "BLEU-2", **options)
    assert score(streams, "BLEU-2", language=code)["BLEU-2"] == pytest.approx(1)


def test_segmented_and_occasional_text_is_not_refused():
    assert not unsegmented(["สุนัข กำลัง วิ่ง อยู่ บน สนามหญ้า"])
    assert not unsegmented(["男性 が スケートボード に 乗っ て いる"])
    assert not unsegmented(["A dog.", "A cat.", SCRIPTS["zh"][0]])


def test_language_spellings():
    spellings = ["en-US", "EN_gb", "ZH", "zh-CN", "zh-Hant-TW", "de_DE.UTF-8", "German", "jpn_Jpan"]
    assert list(map(language_code, spellings)) == ["en", "en", "zh", "zh", "zh", "de", "de", "ja"]
    for nonsense in ["", "xx", "klingon", "de|n:3", "en-de-fr", "13a", 3]:
        with pytest.raises(InputError, match="unknown language"):
            language_code(nonsense)
