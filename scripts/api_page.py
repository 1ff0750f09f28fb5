"""Write docs/api.md from the docstrings: python scripts/api_page.py"""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import griffe

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "api.md"
# Each name's path below `annoeval`. A test checks that all of `annoeval.__all__` is here.
TOPICS = {
    "Captions": ["score_captions", "CaptionScorer", "tokenize"],
    "Tags and other tasks": [
        *("score_tags", "score_retrieval", "score_dense"),
        *("hide_tags", "score_completion", "split_posts", "score_personal"),
    ],
    "Results and errors": ["Result", "InputError"],
    "Comparing systems": [
        *("compare", "report.comparison.Comparison"),
        *("predict_baseline", "human_score", "correlate"),
    ],
    "Data sets": ["load_split", "datasets.Split", "datasets.vocabulary.CaptionVocabulary"],
    "Training": ["CiderReward", "CaptionAccumulator", "build_idf", "save_idf", "load_idf"],
    "Checks": [
        *("parity.check", "parity.audit", "parity.explain", "parity.conformance"),
        *("testing.assert_scores", "testing.assert_check_file", "testing.assert_agrees"),
    ],
    "Clusters": ["cluster.score_captions", "cluster.score_tags"],
    "Extending and migrating": ["mean_metric", "CaptionMetric", "compat.install"],
}
# Members that only the package's other modules call.
INTERNAL = {"Result.key_of", "Split.prepare", "Split.of_kind", "Comparison.description"}
INTRODUCTION = """\
<!-- Made from the docstrings by `python scripts/api_page.py`. Edit those, not this page. -->

# API reference

Every example here runs as a test, from the root of a clone. A function's `**options` are its
command's flags, with `_` for `-`. Fields go in one dict: `--id-field name` is
`fields={"id": "name"}`.
"""
WIDTH = 88


def page() -> str:
    package = griffe.load("annoeval", search_paths=[ROOT])
    parts = [INTRODUCTION.strip(), contents()]
    for topic, paths in TOPICS.items():
        parts.append(f"## {topic}")
        for path in paths:
            parts += entry(package[path], path)
    return "\n\n".join(parts) + "\n"


def contents() -> str:
    rows = ["| Topic | Names |", "|---|---|"]
    for topic, paths in TOPICS.items():
        links = (f"[`{name}`](#{name.lower().replace('.', '')})" for name in map(title, paths))
        rows.append(f"| {topic} | {', '.join(links)} |")
    return "\n".join(rows)


def title(path: str) -> str:
    """The last name, but for the cluster's functions, which have namesakes."""
    return path if path.startswith("cluster.") else path.rpartition(".")[2]


def entry(thing: griffe.Object, path: str) -> Iterator[str]:
    yield f"### {title(path)}"
    yield fenced("py", signature(thing, f"annoeval.{path}"))
    yield from described(thing)
    if thing.is_class:
        for name, member in thing.all_members.items():
            is_public = name == "__call__" or not name.startswith("_")
            if member.docstring and is_public and f"{thing.name}.{name}" not in INTERNAL:
                yield f"#### `{thing.name}.{name}`"
                yield fenced("py", signature(member, name))
                yield from described(member)


def signature(thing: griffe.Object, name: str) -> str:
    if thing.is_attribute:
        return f"{name}: {unquoted(thing.annotation)}" if thing.annotation else name
    if thing.is_class and "Args:" not in thing.docstring.value:  # Users get these, and make none.
        return f"class {name}"
    parameters = list(spelled(thing.parameters))
    end = f" -> {unquoted(thing.returns)}" if thing.is_function and thing.returns else ""
    line = f"{name}({', '.join(parameters)}){end}"
    if len(line) <= WIDTH:
        return line
    return "\n".join([f"{name}(", *(f"    {each}," for each in parameters), f"){end}"])


def spelled(parameters: griffe.Parameters) -> Iterator[str]:
    kinds = griffe.ParameterKind
    stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}
    by_keyword = False
    for parameter in parameters:
        if parameter.name in ("self", "cls"):
            continue
        if parameter.kind is kinds.keyword_only and not by_keyword:
            yield "*"
        by_keyword = parameter.kind in (kinds.keyword_only, kinds.var_positional)
        text = stars.get(parameter.kind, "") + parameter.name
        if parameter.annotation:
            text += f": {unquoted(parameter.annotation)}"
        if parameter.default is not None and parameter.kind not in stars:
            text += f" = {value_of(parameter.default, parameter.function)}"
        yield text


def value_of(default: object, function: griffe.Function) -> object:
    """What a default such as `Method.seed` stands for."""
    if isinstance(default, griffe.ExprAttribute | griffe.ExprName):
        return function.modules_collection[default.canonical_path].value
    return default


def unquoted(annotation: object) -> str:
    return re.sub(r"^'(.*)'$", r"\1", str(annotation))


def described(thing: griffe.Object) -> Iterator[str]:
    options = {"warnings": False, "returns_multiple_items": False}
    for section in thing.docstring.parse("google", **options):
        match section.kind.value:
            case "text":
                yield section.value
            case "parameters" | "attributes":
                header = "Argument" if section.kind.value == "parameters" else "Attribute"
                rows = (f"| `{each.name}` | {cell(each.description)} |" for each in section.value)
                yield "\n".join([f"| {header} | Meaning |", "|---|---|", *rows])
            case "returns":
                yield f"**Returns:** {section.value[0].description}"
            case "raises":
                for each in section.value:
                    yield f"**Raises `{each.annotation}`:** {each.description}"
            case "admonition" if section.title == "Example":
                yield from example(section.value.contents)
            case other:
                raise ValueError(f"{thing.path} has a section that the page cannot show: {other}")


def example(text: str) -> Iterator[str]:
    """Its paragraphs are words or code. The first code gets the imports that a reader needs."""
    needed = imports(text)
    for paragraph in text.split("\n\n"):
        if paragraph.startswith(">>>"):
            yield fenced("pycon", needed + paragraph)
            needed = ""
        else:
            yield paragraph


def imports(session: str) -> str:
    """A doctest may use the names of its own module without importing them."""
    lines = ""
    for path in itertools.chain(*TOPICS.values()):
        module, _, name = f"annoeval.{path}".rpartition(".")
        is_used = re.search(rf"(?<![\w.]){re.escape(title(path))}[(.]", session)
        if is_used and name == title(path) and not re.search(f"import.* {name}", session):
            lines += f">>> from {module} import {name}\n"
    return lines


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def fenced(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
