"""The page, in a real browser."""

import csv
import json
import shutil

import numpy as np
import pytest

from annoeval import InputError, mean_metric
from annoeval.report import page as page_module
from annoeval.report.comparison import compare
from tests.conftest import need

MARKUP = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1><!-- $data"
SYSTEMS = ["baseline.json", "predictions.json"]
LONG_NAMES = [f"finetuned_on_coco_with_warmup1000_and_beam5_best_checkpoint_{n}" for n in range(5)]

pytestmark = pytest.mark.usefixtures("in_examples")


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium"), "the page's tests need Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Open a page. It must raise no error and ask for nothing but itself."""
    tab, path, faults = browser.new_page(offline=True), tmp_path / "report.html", []
    tab.set_default_timeout(20_000)
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def opened(comparison=None, images=None):
        if comparison:
            comparison.write_html(path, images)
        tab.goto(path.as_uri())
        return tab

    yield opened
    assert tab.evaluate("window.ran") is None
    tab.close()
    assert faults == []


def ids(tab):
    return tab.locator("article header .strong").all_text_contents()


def export(tab, button=-1):
    with tab.expect_download() as download:
        tab.get_by_text("Export CSV").nth(button).click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_scores_sorting_search_and_slices(show):
    found = compare(SYSTEMS, "references.json", by="subject")
    tab = show(found)
    cider = found["predictions"]["CIDEr"]
    row = tab.locator("tbody tr").last.inner_text()
    assert f"{100 * cider.score:.1f}\t{100 * cider.low:.1f} to {100 * cider.high:.1f}" in row
    assert tab.locator("figure").count() == 7
    first, second = (result.image_scores["CIDEr"] for result in found.results.values())
    wins = [str(image + 1) for image in np.argsort(first - second)]
    assert ids(tab) == wins
    tab.get_by_label("Order").select_option("Biggest losses")
    assert ids(tab) == wins[::-1]
    tab.get_by_label("Slice").select_option("subject = animals (3)")
    assert sorted(ids(tab)) == ["1", "4", "8"]
    tab.get_by_role("searchbox").fill("PILLOW cat")
    assert ids(tab) == ["4"]
    tab.get_by_label("Slice").select_option("subject = things (2)")
    assert ids(tab) == []
    assert "Caption scores on 2 images" in tab.inner_text("body")
    things = found.slices["things"].scores["predictions"]["CIDEr"]
    assert f"{100 * things.score:.1f}" in tab.locator("tbody tr").last.inner_text()


def test_matched_words_and_alignment_of_one_image(show):
    tab = show(compare([["The Dogs yawn, on a couch!"]], [["the dog on a sofa"]]))
    assert tab.locator("article mark").all_text_contents() == ["The", "on", "a"]
    assert tab.locator("article mark.phrase").all_text_contents() == ["on", "a"]
    tab.locator("summary").click()
    tab.wait_for_selector("svg.alignment")
    stages = tab.locator("svg.alignment title").all_text_contents()
    assert stages == ["exact", "stem", "exact", "exact", "synonym"]


def test_captions_ids_and_names_stay_text(show, cli, tmp_path):
    predictions = tmp_path / "<script>window.ran=1.json"
    predictions.write_text(json.dumps({MARKUP: MARKUP + " \ud83d", "=id": ' =1+1,"x";=2'}))
    references = tmp_path / "references.json"
    rows = [{"id": i, "references": ["@" + MARKUP], "domain": MARKUP} for i in (MARKUP, "=id")]
    references.write_text(json.dumps(rows))
    words = [
        "-r",
        references,
        "--reference-field",
        "references",
        "--by",
        "domain",
        "--html",
        tmp_path / "report.html",
    ]
    assert cli("compare", predictions, *words).status == 0
    tab = show()
    assert tab.locator("h1").text_content() == predictions.stem
    assert sorted(ids(tab)) == [MARKUP, "=id"]
    assert tab.locator("article").first.text_content().count(MARKUP) == 4
    tab.locator("summary").first.click()
    tab.wait_for_selector("svg.alignment")
    assert (tab.locator("script").count(), tab.locator("img").count()) == (2, 0)
    row = export(tab)[2]
    assert (row[0], row[1], row[-1]) == ("'=id", "' =1+1,\"x\";'=2", "'@" + MARKUP)


def test_the_page_names_files_without_their_folders(cli, tmp_path):
    folder = tmp_path / "secret project"
    folder.mkdir()
    (folder / "part.json").write_text('{"1": "a dog"}')
    references, page = shutil.copy("references.json", folder), tmp_path / "report.html"
    run = cli("captions", folder / "part.json", "-r", references, "--missing=empty", "--html", page)
    assert str(folder) in run.err
    text = page.read_text("utf-8")
    assert "in references.json have no prediction in part.json" in text
    assert "secret" not in text


@pytest.mark.parametrize(
    "typed", ["./secret/run/part.json", "secret//run", "secret/*/part.json", "~/secret/run/*.json"]
)
def test_no_folder_shows_however_a_path_was_typed(typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "secret/run").mkdir(parents=True)
    (tmp_path / "secret/run/part.json").write_text('[{"image_id": 1, "caption": "a dog"}]')
    references = [{"key": key, "references": [f"dog {key}"]} for key in (1, 2)]
    found = compare({"a": typed}, references, "BLEU-1", missing="empty", fields={"id": "key"})
    assert sum("secret" in note for note in found.notes) == 2  # The reader's, and the scorer's.
    found.write_html("report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert ("part.json has no 'key'" in text, "secret" in text) == (True, False)


def test_ids_that_are_absolute_paths_lose_their_shared_folder(tmp_path):
    references = {f"/secret/run/{name}.jpg": [f"a {name}"] for name in ("dog", "cat")}
    found = compare({"a": {"/secret/run/dog.jpg": "a dog"}}, references, "BLEU-1", missing="empty")
    found.write_html(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert ('"ids":["dog.jpg","cat.jpg"]' in text, "secret" in text) == (True, False)


def test_a_tag_that_starts_as_a_folder_does_stays_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cat").mkdir()
    (tmp_path / "cat/truth.json").write_text('{"1": ["sky"], "2": ["sea"]}')
    found = compare({"a": {1: ["sky", "cat/kitten"], 2: ["sea"]}}, truth="cat/truth.json")
    found.write_html("report.html")
    assert "not in truth.json: 'cat/kitten'" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("metrics", "lead"),
    [("CIDEr,BLEU", "CIDEr"), ("length,BLEU", "BLEU-4"), ("length,CIDEr-plain", "length")],
)
def test_images_are_first_ordered_by_the_profiles_main_score(show, metrics, lead):
    tab = show(compare(SYSTEMS, "references.json", metrics))
    assert tab.get_by_label("Metric").locator("option:checked").text_content() == lead


def test_a_value_on_an_edge_falls_in_the_bin_that_starts_there():
    [counts] = page_module._histogram(np.array([[0, 3 / 5, 0.7, 1]]))["counts"]
    assert np.flatnonzero(counts).tolist() == [0, 6, 7, 9]


def test_tags(show):
    truth = {1: [MARKUP, "=sum"], 2: ["sky"], 3: ["sky"]}
    scored = {1: {"sky": 0.2, MARKUP: 0.9}, 2: {"=sum": 0.8, "sky": 0.7}, 3: {"sky": 0.1}}
    tab = show(compare({"__proto__": truth, "2": scored}, truth=truth, metrics="MAP"))
    assert "P@2: 50.0" in tab.locator("figure title").all_text_contents()
    tab.get_by_label("Search ids and text").fill("script")
    assert tab.locator(".output").nth(1).locator(".tag").all_text_contents() == [MARKUP, "sky"]
    assert tab.locator(".output").nth(1).locator(".hit").all_text_contents() == [MARKUP]
    tab.get_by_role("button", name="2 MAP").click()
    header, *rows = export(tab, 0)
    assert header[:4] == ["tag", "true images", "__proto__ MAP", "2 MAP"]
    # The images ranked for "sky" are true, false and true.
    expected = [[MARKUP, "1", "1"], ["sky", "2", "0.833333"], ["'=sum", "1", "0"]]
    assert [[row[0], row[1], row[3]] for row in rows] == expected


def test_a_bound_on_p_and_the_reason_for_none(show):
    truth = np.tile([[1, 0], [0, 1]], (20, 1))
    groups = {image: "rest" if image else "one" for image in range(40)}
    tab = show(compare([1 - truth, truth], truth=truth, metrics="MAP", by="kind", groups=groups))
    scores = tab.locator("section").first
    assert scores.locator("td").last.inner_text() == "≤0.001"
    assert "n/a" not in scores.inner_text()
    tab.get_by_label("Slice").select_option("kind = one (1)")
    assert scores.locator("td").all_inner_texts().count("n/a") == 4
    assert "n/a for MAP: there is only one image." in scores.inner_text()


def test_a_lower_hamming_loss_is_a_win(show):
    truth = np.tile([[1, 0], [0, 1]], (20, 1))
    worse = truth.copy()
    worse[25:] = 1
    tab = show(compare([worse, truth], truth=truth, metrics="Hamming"))
    assert tab.locator("section").first.locator("td.win").inner_text() == "−18.8"
    assert int(ids(tab)[0]) >= 25


@pytest.mark.parametrize(("kind", "colour"), [("lower_is_better", "loss"), ("descriptive", "soft")])
def test_a_metric_says_which_way_is_better(show, kind, colour):
    metric = mean_metric("size", lambda batch: list(map(len, batch.predictions)))
    setattr(metric, kind, ["size"])
    tab = show(compare([["a"] * 20, ["a dog"] * 20], [[f"a {n}"] for n in range(20)], [metric]))
    assert tab.locator(".scores td.strong").get_attribute("class") == f"strong {colour}"


def test_a_long_list_is_paged_and_keeps_the_extremes(show, monkeypatch):
    monkeypatch.setattr(page_module, "MOST_LISTED", 5000)
    truth = np.tile([1, 0], (6000, 1))
    better, worse = truth.copy(), truth.copy()
    better[5990], worse[3000] = [0, 1], [0, 1]
    tab = show(compare([worse, better], truth=truth, metrics="P@1", resamples=100))
    assert (len(ids(tab)), ids(tab)[0]) == (20, "3000")
    tab.get_by_text("Next").last.click()
    assert "21–40 of 5,000" in tab.locator("nav").last.inner_text()
    tab.get_by_label("Order").select_option("Biggest losses")
    assert ids(tab)[0] == "5990"


def test_thumbnails(show, tmp_path):
    from PIL import Image

    folder = tmp_path / "photos"
    (folder / "inner").mkdir(parents=True)
    Image.new("RGBA", (640, 320)).save(folder / "inner/photo1.png")
    Image.new("L", (200, 400)).save(folder / "photo2.jpg")
    Image.new("L", (9, 9)).save(folder / "3.jpg")  # Image 3 is photo3.jpg.
    (folder / "photo4.jpg").write_text("not an image")
    found = compare(SYSTEMS, "references.json", "cider")
    tab = show(found, folder)
    tab.get_by_label("Order").select_option("Image id")
    sizes = "Promise.all([...document.images].map(i => i.decode().then(() => [i.width, i.height])))"
    assert tab.evaluate(sizes) == [[160, 80], [80, 160]]
    assert "6 images are missing, unreadable" in tab.locator("section").first.inner_text()
    outside = compare([{"../photo2.jpg": "a"}], {"../photo2.jpg": ["a"]}, "BLEU-1")
    with pytest.raises(InputError, match="holds no image that is named after"):
        outside.write_html(tmp_path / "other.html", folder / "inner")
    assert not (tmp_path / "other.html").exists()


def tag_rows(tab):
    return [row.split("\t") for row in tab.locator(".tags tbody tr").all_inner_texts()]


def many_tags(systems):
    """Of 60 images, the first n + 1 have the tag n."""
    truth = np.tri(30, 60, dtype=int).T
    return compare(dict.fromkeys(systems, truth), truth=truth, resamples=100)


def cut_off(tab, selector):
    """The text of the shown elements that reach past their section, or spill their own box."""
    return tab.locator(selector).evaluate_all("""nodes => nodes.filter(node => {
        const [own, room] = [node, node.closest("section")].map(n => n.getBoundingClientRect());
        const spills = node.scrollWidth > node.clientWidth + 1;
        return own.width && (own.left < room.left || own.right > room.right || spills);
    }).map(node => node.textContent)""")


@pytest.mark.parametrize("task", ["captions", "tags"])
def test_long_names_cut_off_no_score_at_any_width(show, task):
    if task == "tags":
        tab = show(many_tags(LONG_NAMES[:2]))
    else:
        tab = show(compare(SYSTEMS, "references.json", "CIDEr", names=LONG_NAMES[:2], by="subject"))
    for width in (1280, 1081, 861, 701, 360):
        tab.set_viewport_size({"width": width, "height": 740})
        assert cut_off(tab, ".scores td, .scores th, .output > *") == []
        assert tab.locator(".scores td").last.is_visible()  # It is a p.
        assert tab.evaluate("document.documentElement.scrollWidth") == width
    assert cut_off(tab, ".tags td, .tags th") == []


def test_on_a_phone_tags_show_one_metric_and_keep_their_names_in_view(show):
    tab = show(many_tags(LONG_NAMES))
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.get_by_label("Metric of the tags").select_option("R(per=tag)@5")
    headings = tab.locator(".tags th:visible").all_text_contents()
    assert headings[2:] == [f"{name}R(per=tag)@5" for name in LONG_NAMES]
    assert cut_off(tab, ".tags td:last-child")
    tab.locator(".tags").evaluate("table => table.parentNode.scrollTo(9999, 0)")
    assert cut_off(tab, ".tags td:first-child, .tags td:last-child") == []


def test_sorting_and_paging_keep_the_focus(show):
    tab = show(many_tags(["only"]))
    heading = tab.get_by_role("button", name="true images")
    heading.focus()
    for first, order in [("1", "ascending"), ("30", "descending")]:
        tab.keyboard.press("Enter")
        assert tag_rows(tab)[0][1] == first
        assert tab.locator("th:focus-within").get_attribute("aria-sort") == order
    for nav, last in zip(tab.locator("nav").all(), ["25–30 of 30", "41–60 of 60"], strict=True):
        nav.get_by_text("Next").focus()
        for _ in range(3):  # Once more than there are pages to turn.
            tab.keyboard.press("Enter")
        assert nav.get_by_role("status").inner_text() == last
        focused = nav.locator(":focus")
        assert (focused.inner_text(), focused.get_attribute("aria-disabled")) == ("Next", "true")
        assert 0 < focused.bounding_box()["y"] < tab.viewport_size["height"]


def test_search_finds_whole_words_and_phrases_where_it_is_told_to(show):
    rows = {  # The old caption, the new one, and the references.
        "a": ("A Cat.", "a red ball", ["a pet", "red hair"]),
        "b": ("men catch a ball", "the ball is red", ["a cat's toy"]),
        "c": ("un café (noir)", "一只猫在睡觉", ["a red", "ball games"]),
        "val_0042.jpg": ("<unk> bobcat", "a cat", ["unk"]),
    }
    old, new, references = ({image: row[at] for image, row in rows.items()} for at in range(3))
    tab = show(compare({"old": old, "new": new}, references, "ROUGE-L"))
    for words, scope, expected in [
        ("cat", "anywhere", "a b val_0042.jpg"),
        ("cat", "in old", "a"),
        ("cat", "in new", "val_0042.jpg"),
        ("cat", "in the references", "b"),
        ("red ball", "anywhere", "a b c"),
        ('"red ball"', "anywhere", "a"),
        ("“ball is” men", "anywhere", "b"),
        ('"red ball', "anywhere", "a"),
        ("caf", "anywhere", ""),
        ("CAFÉ (", "anywhere", "c"),
        ("猫", "anywhere", "c"),
        ("<unk>", "in the references", ""),
        ("<unk>", "in old", "val_0042.jpg"),
        ("42", "anywhere", "val_0042.jpg"),
        ("42", "in old", ""),
    ]:
        tab.get_by_role("searchbox").fill(words)
        tab.get_by_label("Where to search").select_option(scope)
        assert sorted(ids(tab)) == expected.split(), (words, scope)


@pytest.fixture
def outdoors(show):
    truth = {1: ["sky", "sea"], 2: ["sky"], 3: ["blue sky"], 4: ["sky", "sea"]}
    guesses = {1: ["sky"], 2: ["sea"], 3: ["sky"], 4: ["sea"]}
    groups = {1: "day", 2: "day", 3: "day", 4: "night"}
    return show(compare({"ours": guesses}, truth=truth, metrics="P@1", by="time", groups=groups))


def test_a_slice_filters_the_charts_and_the_tags(outdoors):
    tab = outdoors
    # Each tag's true images, and its recall.
    for name, precision, tallest, tags in [
        ("all images (4)", "50.0", "2", {"sky": "3 33.3", "sea": "2 50.0", "blue sky": "1 0.0"}),
        ("time = day (3)", "33.3", "2", {"sky": "2 50.0", "sea": "1 0.0", "blue sky": "1 0.0"}),
        ("time = night (1)", "100.0", "1", {"sky": "1 0.0", "sea": "1 100.0"}),
    ]:
        tab.get_by_label("Slice").select_option(name)
        assert tab.locator("figure title").first.text_content() == f"P@1: {precision}"
        assert tab.locator("figure").last.locator("text").nth(1).text_content() == tallest
        assert {row[0]: f"{row[1]} {row[-1]}" for row in tag_rows(tab)} == tags
    assert ids(tab) == ["4"]


def test_tags_are_filtered_by_their_images_and_lead_to_them(outdoors):
    tab = outdoors
    tab.get_by_label("Fewest true images").fill("2")
    assert [row[0] for row in tag_rows(tab)] == ["sky", "sea"]
    tab.get_by_label("Most true images").fill("2")
    assert [row[0] for row in export(tab, 0)] == ["tag", "sea"]
    tab.get_by_label("Most true images").fill("")
    tab.get_by_label("Search ids and text").fill("blue")
    tab.get_by_role("button", name="sky", exact=True).click()
    assert sorted(ids(tab)) == ["1", "2", "4"]
    tab.get_by_label("Where to search").select_option("in ours")
    assert sorted(ids(tab)) == ["1", "3"]
    tab.get_by_role("button", name="Tag: sky").click()
    assert len(ids(tab)) == 4
    assert tab.locator(":focus").get_attribute("aria-label") == "Search ids and text"


def test_bold_and_the_scale_of_the_csv_are_as_the_page_says(show):
    found = compare(SYSTEMS, "references.json", "BLEU-4,CIDEr")
    tab = show(found)
    assert "A difference in bold has a p of 0.05 or less" in tab.inner_text("body")
    bleu, cider = found["predictions"].values()
    assert cider.p_holm <= 0.05 < bleu.p_holm
    bold = tab.locator(".scores td:not(.metric)").evaluate_all(
        "cells => cells.filter(c => getComputedStyle(c).fontWeight > 500).map(c => c.textContent)"
    )
    assert bold == [f"{100 * cider.difference:+.1f}"]
    assert "0.5 there is 50.0 here" in tab.inner_text("body")
    shown = tab.locator(".output > :nth-child(3)").first.inner_text()
    header, first, *_ = export(tab)
    assert f"{100 * float(first[header.index('baseline CIDEr')]):.1f}" == shown


def test_a_small_unscaled_score_keeps_its_digits(show):
    risks = {"risk": [{1: 0.0123, 2: 0.0125}, {1: 0.002, 2: 0.004}]}
    tab = show(compare([{1: "a", 2: "b"}] * 2, metrics="length", names=["a", "b"], scores=risks))
    first, second = tab.locator("tbody tr").all_inner_texts()[-2:]
    assert "0.0124" in first
    assert "0.0030" in second
    assert "\N{MINUS SIGN}0.0094" in second


def test_without_references_the_list_speaks_of_none(show):
    tab = show(compare([{1: "a dog", 2: "a cat"}], metrics="length"))
    assert "reference" not in tab.locator("section").last.text_content()
