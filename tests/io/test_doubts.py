"""Files that could be misread in silence: each is read rightly, or refused with a way out."""

import numpy as np
import pandas as pd
import pytest

from annoeval import InputError, score_captions, score_retrieval, score_tags
from tests.support.reading import read_predictions, read_references, read_tags

DOG, CAT = "a dog runs", "two cats sit"
TRUTH = {"a": ["cat", "sky"], "b": ["dog"]}


@pytest.fixture
def csv(tmp_path):
    def write(text, name="a.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("other", "cells", "field"),
    [
        ("model", ["a pup walks", "a cat lies"], "model"),
        ("blip", [{"text": "a pup walks"}, {"text": "a cat lies"}], "blip.text"),
        ("gpt", ["Puppy", "Kitten"], "gpt"),
    ],
)
def test_outputs_beside_a_neutral_caption(other, cells, field):
    table = [{"id": 1, "caption": DOG, other: cells[0]}, {"id": 2, "caption": CAT, other: cells[1]}]
    with pytest.raises(InputError, match=f'"prediction": "{field}"'):
        read_predictions(table)
    assert DOG not in read_predictions(table, {"prediction": field}).texts


def test_a_reference_chat_with_two_answers_needs_a_choice():
    turns = zip(["user", "assistant"] * 2, ["What?", DOG, "Sure?", "yes"], strict=True)
    table = [{"id": 1, "references": [{"role": role, "content": text} for role, text in turns]}]
    with pytest.raises(InputError, match=r"2 answers.*FIELD\.1\.content"):
        read_references(table)
    assert read_references(table, {"reference": "references.1.content"}).texts == [DOG]


@pytest.mark.parametrize("orient", ["dict", "list", "series"])
def test_a_wide_frame_as_a_dict_is_never_scored_transposed(orient):
    scores = pd.DataFrame({"cat": [0.9, 0.2, 0.6], "dog": [0.1, 0.7, 0.5]}).to_dict(orient)
    truth = pd.DataFrame({"cat": [1, 0, 0], "dog": [0, 1, 1]}).to_dict(orient)
    with pytest.raises(InputError, match='layout="columns"'):
        score_tags(scores, truth)
    result = score_tags(scores, truth, "P@1", layout="columns", truth_layout="columns")
    assert result["P@1"] == pytest.approx(2 / 3)


def test_arrays_of_tag_numbers_are_not_scored_as_grades():
    predicted, truth = np.array([[1, 2]] * 5), np.array([[2, 3]] * 5)
    with pytest.raises(InputError, match='truth_layout="tag-lists"'):
        score_tags(predicted, truth)
    result = score_tags(predicted, truth, "P@2", layout="tag-lists", truth_layout="tag-lists")
    assert result["P@2"] == 0.5


def test_a_prompt_is_no_prediction():
    with pytest.raises(InputError, match="a chat with no answer"):
        read_predictions({1: [{"role": "user", "content": "Describe it."}]})


def test_a_repeated_model_name_is_harmless():
    table = {"id": [1, 2], "caption": [DOG, CAT], "model": ["my big model"] * 2}
    assert read_predictions(table).texts == [DOG, CAT]


def test_a_longer_name_is_a_rival(csv):
    with pytest.raises(InputError, match="gt_caption,gt_caption_alt"):
        read_references({"id": [1], "gt_caption": [DOG], "gt_caption_alt": [CAT]})
    with pytest.raises(InputError, match="true_labels,true_labels_b"):
        score_tags(TRUTH, csv("id,true_labels,true_labels_b\na,cat,sky\nb,dog,\n"))


@pytest.mark.parametrize("name", ["url", "uid"])
def test_rows_in_another_order_are_matched(name):
    predicted = {name: ["x/b.jpg", "x/a.jpg"], "prediction": [CAT, DOG]}
    references = {name: ["x/a.jpg", "x/b.jpg"], "caption": [DOG, CAT]}
    assert score_captions(predicted, references, metrics="ROUGE-L")["ROUGE-L"] == 1


def test_each_file_takes_its_own_id_field():
    predicted = {"study": ["b", "a"], "prediction": [CAT, DOG]}
    references = {"case": ["a", "b"], "caption": [DOG, CAT]}
    result = score_captions(predicted, references, metrics="ROUGE-L", fields={"id": "study,case"})
    assert result["ROUGE-L"] == 1


@pytest.mark.parametrize(
    "cell", ["['a b', None, 'c d']", "[nan, 'a b', 'c d']", "array(['a b', 'c d'], dtype=object)"]
)
def test_printed_references(csv, cell):
    assert read_references(csv(f'id,references\n1,"{cell}"\n')).texts == ["a b", "c d"]


def test_references_without_quotes_are_refused(csv):
    with pytest.raises(InputError, match="may be several references"):
        read_references(csv('id,references\n1,"[a b, c d]"\n'))


@pytest.mark.parametrize(
    "cell", ["sky:0.1|cat:0.9", "sky,0.1,cat,0.9", "sky (0.1), cat (0.9)", "sky 0.1 cat 0.9"]
)
def test_tags_with_scores_in_one_cell(csv, cell):
    tags = read_tags(csv(f'id,prediction\na,"{cell}"\n'))
    assert dict(zip(tags.vocabulary, tags.values, strict=True)) == {"sky": 0.1, "cat": 0.9}


@pytest.mark.parametrize("cell", ["[cat, sky]", "cat\nsky", "cat\tsky"])
def test_other_joined_tags(cell):
    assert read_tags([{"id": "a", "tags": cell}]).vocabulary == ["cat", "sky"]


def test_a_matrix_row_in_one_cell(csv):
    assert read_tags(csv("id,labels\na,0 1 0\nb,1 1 0\n")).values.tolist() == [[0, 1, 0], [1, 1, 0]]


def test_the_other_side_shows_that_spaces_join_tags():
    predicted, truth = {"a": "clear road", "b": "haze"}, {"a": "clear road farm", "b": "haze"}
    with pytest.raises(InputError, match="what separates"):
        score_tags(predicted, truth)
    result = score_tags(predicted, truth, metrics="R(per=image)", separator=" ")
    assert result["R(per=image)"] == pytest.approx((2 / 3 + 1) / 2)


def test_distances_are_ranks(csv):
    path = csv("id,tag,distance\na,dog,0.9\na,cat,0.1\nb,dog,0.2\nb,sky,0.8\n")
    with pytest.raises(InputError, match='"rank": "distance"'):
        score_tags(path, TRUTH)
    assert score_tags(path, TRUTH, metrics="P@1", fields={"rank": "distance"})["P@1"] == 1


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("a,cat,1\na,dog,2\n", 'layout="ranked"'),
        ("id,tag1,w1,tag2,w2\na,dog,0.1,cat,0.9\n", "w1,w2"),
        ("id,tag,score,kept\na,cat,0.9,Y\na,dog,0.1,N\n", "'kept' could hold"),
    ],
)
def test_numbers_that_change_the_tags(csv, text, doubt):
    with pytest.raises(InputError, match=doubt):
        read_tags(csv(text))


def test_ticks_in_records():
    rows = [{"id": "a", "cat": "x", "dog": None}, {"id": "b", "cat": "", "dog": "x"}]
    assert read_tags(rows, "truth").values.tolist() == [[1, 0], [0, 1]]


def test_numbered_references_leave_the_predictions_alone(csv):
    files = csv(f"{DOG}\n{CAT}\n", "p.txt"), csv(f"x y\t{DOG}\n{CAT}\ty z\n", "r.tsv")
    assert score_captions(*files, metrics="ROUGE-L", fields={"reference": "1,2"})["ROUGE-L"] == 1


@pytest.mark.parametrize("text", ["<startseq> {} <endseq>", "startofseq {} endofseq", "b'{}'"])
def test_more_markers(text):
    sides = {1: text.format(DOG)}, {1: [DOG]}
    with pytest.raises(InputError, match="decoder"):
        score_captions(*sides, metrics="ROUGE-L")
    assert score_captions(*sides, metrics="ROUGE-L", markers="strip")["ROUGE-L"] == 1


def test_an_index_beside_names_is_doubted():
    with pytest.raises(InputError, match='"id": "clip"'):
        read_predictions({"index": [0, 1], "clip": ["v9", "v3"], "prediction": [CAT, DOG]})


def test_blank_labels_can_be_ignored(csv):
    scores = csv("id,cat,dog\na,0.9,0.1\nb,0.8,0.9\nc,0.1,0.2\n", "p.csv")
    truth = csv("id,cat,dog\na,,0\nb,1,1\nc,0,0\n")
    assert score_tags(scores, truth, metrics="MAP")["MAP"] == (1 / 2 + 1) / 2
    assert score_tags(scores, truth, metrics="MAP", ignore=float("nan"))["MAP"] == 1


@pytest.mark.parametrize(
    "tags",
    [
        ["web 2.0", "web 3.0", "python 2.7"],
        ["c++", "g++", "c", "g"],
        ["red car", "blue car", "red van", "blue van"],
    ],
)
def test_odd_class_names_stay_whole(csv, tags):
    rows = "".join(f"{image}.jpg,{tag}\n" for image, tag in enumerate(tags))
    assert read_tags(csv(f"image,label\n{rows}")).vocabulary == tags


def test_two_tags_for_every_image_are_doubted():
    with pytest.raises(InputError, match="what separates"):
        read_tags({"a": "cat sky", "b": "dog sky", "c": "cat dog"})


def test_the_other_sides_list_shows_that_a_tag_is_whole():
    predicted, truth = {"a": "hot dog", "b": "dog"}, {"a": ["hot dog", "hot"], "b": ["dog"]}
    assert score_tags(predicted, truth, metrics="R(per=image)")["R(per=image)"] == (1 / 2 + 1) / 2


def test_addresses_under_source_are_harmless(csv):
    path = csv("id,label,source\na,cat,example.org/a\nb,dog,example.org/b\n")
    assert read_tags(path).vocabulary == ["cat", "dog"]


def test_an_abbreviation_joins_no_references():
    captions = ["Washington, D.C., at night", "a pet, e.g., a cat"]
    assert read_references({"id": [1, 2], "captions": captions}).texts == captions
    with pytest.raises(InputError, match="may be several references"):
        read_references({"id": [1], "captions": ["A dog runs., A pup walks."]})


def test_positives_are_ids_even_if_they_look_like_marks():
    similarities = np.array([[0.9, 0.1, 0.8, 0.2], [0.1, 0.2, 0.9, 0.3]])
    result = score_retrieval(similarities, i2t_positives={0: [0, 1]})
    assert result["i2t-R-Precision"] == 1 / 2


def test_single_tags_under_model_are_a_rival(csv):
    with pytest.raises(InputError, match='"prediction": "model"'):
        read_tags(csv("id,tags,model\na,cat,dog\nb,sky,sea\n"))


def test_row_numbers_beside_file_names_are_doubted():
    with pytest.raises(InputError, match='"id": "shot"'):
        read_predictions({"id": [0, 1], "shot": ["b.jpg", "a.jpg"], "prediction": [CAT, DOG]})


def test_lists_under_model_are_a_rival():
    rows = [{"id": image, "tags": tags, "model": ["sea"]} for image, tags in TRUTH.items()]
    with pytest.raises(InputError, match='"prediction": "model"'):
        read_tags(rows)


def test_any_other_text_may_be_one_more_reference():
    table = {"id": [1, 2], "reference": [DOG, CAT], "alternative": ["a pup walks", "a cat lies"]}
    with pytest.raises(InputError, match="reference,alternative"):
        read_references(table)
    assert len(read_references(table, {"reference": "reference,alternative"}).texts) == 4
    with pytest.raises(InputError, match="gt,extra"):
        read_tags({"id": ["a", "b"], "gt": ["cat", "dog"], "extra": ["sky", "sea"]}, "truth")


def test_the_predictions_are_no_rival_of_their_references(csv):
    path = csv(f"id,reference,caption\n1,{DOG},{DOG}\n2,{CAT},zebra piano\n")
    for references in (None, path):
        assert score_captions(path, references, "ROUGE-L")["ROUGE-L"] == 0.5
    path = csv("id,gt,tags\na,cat,cat\nb,dog,cat\n")
    for truth in (None, path):
        assert score_tags(path, truth, "P@1")["P@1"] == 0.5


@pytest.mark.parametrize("name", ["source", "notes", "fold"])
def test_yes_and_no_under_a_harmless_name(csv, name):
    path = csv(f"id,tag,{name}\na,cat,yes\na,dog,no\nb,dog,yes\n")
    with pytest.raises(InputError, match=f'"grade": "{name}"'):
        read_tags(path, "truth")


def test_a_flag_about_each_image_is_harmless(csv):
    assert read_tags(csv("id,tag,is_valid\na,cat,1\na,sky,1\nb,dog,0\n"), "truth").values is None


@pytest.mark.parametrize(
    "fields", [{"id": "pictur"}, {"id": "picture,clip"}, {"skip": "second"}, {"reference": "gold"}]
)
def test_a_named_field_must_be_in_some_input(fields):
    predicted = {"id": [1, 2], "picture": ["1.jpg", "2.jpg"], "prediction": [DOG, CAT]}
    references = {1: [DOG], 2: [CAT]}
    with pytest.raises(InputError, match=r"no input has the field .* 'picture'"):
        score_captions(predicted, references, "ROUGE-L", fields=fields)
    assert score_captions(predicted, references, "ROUGE-L", fields={"id": "picture"})["ROUGE-L"]


@pytest.mark.parametrize("urls", [["x/a.jpg", ""], ["x/a.jpg", "x/a.jpg"]])
def test_addresses_that_name_no_image(urls):
    table = {"url": urls, "prediction": [DOG, CAT]}
    with pytest.raises(InputError, match=r"""'url' .*"id": "row"""):
        read_predictions(table)
    assert read_predictions(table, {"id": "row"}).texts == [DOG, CAT]


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("id,tag,da\na,cat,ja\na,dog,nein\nb,cat,nein\nb,dog,ja\n", "da=ja"),
        ("id,cat,dog\na,ja,nein\nb,nein,ja\n", "*=ja"),
    ],
)
def test_the_user_names_the_word_for_yes(csv, text, field):
    path, predicted = csv(text), {"a": ["cat"], "b": ["cat"]}
    with pytest.raises(InputError) as error:
        score_tags(predicted, path)
    assert f'"grade": "{field}"' in str(error.value)
    assert score_tags(predicted, path, "P@1", fields={"grade": field})["P@1"] == 0.5
    with pytest.raises(InputError):
        score_tags(predicted, path, "P@1", fields={"grade": field + "a"})


def test_fields_of_the_records_in_a_cell():
    predicted = {"a": [{"label": "dog", "p": 0.1}, {"label": "cat", "p": 0.9}], "b": []}
    with pytest.raises(InputError, match='"score": "p"'):
        read_tags(predicted)
    assert read_tags(predicted, fields={"score": "p"}).values.tolist() == [0.1, 0.9]
    ranked = read_tags({"a": [{"label": "dog", "rank": 2}, {"label": "cat", "rank": 1}]})
    assert [ranked.vocabulary[tag] for tag in ranked.indices] == ["cat", "dog"]


def test_a_path_reaches_into_a_printed_record(csv):
    path = csv(f"id,caption,blip\n1,{DOG},{{'out': '{CAT}'}}\n")
    with pytest.raises(InputError, match=r"blip\.out"):
        read_predictions(path)
    assert read_predictions(path, {"prediction": "blip.out"}).texts == [CAT]


def test_percentages_and_dashes(csv):
    assert read_tags(csv("id,tag,score\na,cat,10%\na,dog,95 %\n")).values.tolist() == [0.1, 0.95]
    marks = read_tags(csv("id,cat,dog,sky\na,x,-,-\nb,-,x,-\n"), "truth")
    assert marks.values.tolist() == [[1, 0, 0], [0, 1, 0]]
    with pytest.raises(InputError, match="expected a number"):
        read_tags(csv("id,cat,dog\na,1,-\nb,0,1\n"), "truth")


def test_separators_without_quotes_in_the_last_column(csv):
    path = csv("id,caption\n1,a dog, running\n2,a cat\n")
    with pytest.raises(InputError, match='layout="unquoted"'):
        read_predictions(path)
    assert read_predictions(path, layout="unquoted").texts == ["a dog, running", "a cat"]


def test_a_wide_table_with_both_sides(csv):
    path = csv("id,true_cat,true_dog,pred_dog,pred_cat\na,1,0,0.1,0.9\nb,0,1,0.2,0.8\n")
    assert score_tags(path, None, "P@1")["P@1"] == 0.5


def test_an_x_beside_a_tick_may_be_a_cross(csv):
    path = csv("id,cat,dog,sky\na,✓,x,x\nb,x,✓,x\n")
    with pytest.raises(InputError, match=r"\*=✓"):
        read_tags(path, "truth")
    marks = read_tags(path, "truth", fields={"grade": "*=✓"})
    assert marks.values.tolist() == [[1, 0, 0], [0, 1, 0]]


def test_two_words_may_overrule_a_predicted_tag(csv):
    with pytest.raises(InputError, match="gilt=ja"):
        read_tags(csv("id,prediction,gilt\na,cat,ja\na,dog,nein\n"))


def test_a_table_that_is_said_to_be_wide(csv):
    path = csv("id,cat,dog,sky\na,0.9,0.1,0.3\nb,0.2,0.8,0.4\n")
    named = read_tags(path, layout="wide", fields={"prediction": "cat,dog"})
    assert named.vocabulary == ["cat", "dog"]
    with pytest.raises(InputError, match="expected a number"):
        read_tags(csv("id,tags\na,cat\nb,dog\n"), layout="wide")
