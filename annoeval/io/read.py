"""From any source to tables: open it, find its layout, and pick the rows that `#` asks for."""

import os
from collections.abc import ItemsView, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from annoeval import plugins
from annoeval.errors import InputError, option, options, some
from annoeval.io.cells import listed
from annoeval.io.choices import Choices
from annoeval.io.files import Sheets, files_in, is_path, is_paths, load, name_of
from annoeval.io.layout import Document, Folder, Layout
from annoeval.io.layouts import layouts_of
from annoeval.io.names import VALIDATION
from annoeval.io.schema import RoleAbsent, Schema
from annoeval.io.table import Table
from annoeval.io.text import Text

PLUGINS = "annoeval.layouts"
SHARDS = "shards"  # The layout of a folder whose files are each read by themselves.


class Reader:
    """Reads inputs for one schema, as the user chose."""

    def __init__(self, schema: Schema, choices: Choices) -> None:
        self.schema, self.choices, self.known = schema, choices, schema.known(choices)
        self.option = schema.layout_option
        self.named = choices.layout_for(self.option)
        self.added: list[Layout] = []  # Another package's layout, if the user names one.
        own = {SHARDS, *(layout.name for layout in layouts_of(schema.task))} if self.named else ()
        if self.named and self.named not in own:
            if not isinstance(added := plugins.load(PLUGINS, self.named), Layout):
                known = ", ".join(sorted({*own, *plugins.offered(PLUGINS)}))
                raise InputError(f"{self._as_named()} is no layout here. Choose from {known}")
            self.added = [added._replace(name=self.named)]

    def _as_named(self) -> str:
        return option(str(self.option), self.named)

    def _layouts(self, kind: type) -> list[Layout]:
        added = (layout for layout in self.added if issubclass(kind, layout.takes))
        return [*layouts_of(self.schema.task, kind), *added]

    def tables(self, source: object) -> Iterator[Table]:
        """A table for each shard that has rows."""
        lacking, found = None, False
        for item, pick in self.items(source):
            document, pick = self.open(item, pick)
            picked = self.picked(self.table(document), pick)
            if isinstance(picked, InputError):
                lacking = picked  # Another shard may have those rows.
            elif len(picked) or picked.images:
                found = True
                yield picked
        if not found:
            raise lacking or InputError(f"{self.name(source)} is empty: it has no images")

    def one_table(self, source: object) -> Table:
        """The rows of all shards."""
        return replace(Table.joined(list(self.tables(source))), source=self.name(source))

    def name(self, source: Any) -> str:
        if isinstance(source, Document):
            return source.source
        if is_paths(source):
            return some(map(os.fspath, source), 3).replace("'", "")
        return name_of(source, self.schema.source)

    def items(self, source: Any) -> list[tuple[Any, str]]:
        """Each file, folder or object to read, with what follows `#` in its path."""
        if is_paths(source):
            found = [item for path in source for item in self.items(path)]
            together = self.named and any(one.name == self.named for one in self._layouts(Folder))
            if together and all(isinstance(item, Path) for item, _ in found):
                return [(self.document(self.name(source), Folder(source)), "")]
            return found
        if isinstance(source, list | tuple) and source and all(map(_is_data_file, source)):
            raise InputError(
                f"{self.schema.source}: a list of str is read as text, but {some(source)} look "
                "like files. Pass them as pathlib.Path"
            )
        if not is_path(source):
            return [(source, "")]
        files, pick = files_in(source)
        folder = self.document(self.name(source).removesuffix(f"#{pick}"), Folder(files))
        is_one_file = files[0].name == Path(folder.source).name
        if not is_one_file and self.named != SHARDS and self._layout(folder):
            return [(folder, pick)]
        return [(file, pick) for file in files]

    def open(self, item: object, pick: str, whole: bool = False) -> tuple[Document[Any], str]:
        """The item's content, and the pick unless that chose a sheet."""
        source = self.name(item)
        if isinstance(item, Document):
            content = item.content
        elif is_path(item):
            content = load(item, whole)
        else:
            content = _content_of(item, source)
        if isinstance(content, Sheets):
            sheet = content.choose(source, pick, self.known)
            return self.document(source, sheet), "" if pick in content else pick
        return self.document(source, content), pick

    def document(self, source: str, content: object) -> Document[Any]:
        return Document(source, content, self.schema.task, self.known, self.option)

    def table(self, document: Document[Any]) -> Table:
        """Its layout's table, as any layout for such tables refines it."""
        source, used = document.source, []
        if _is_empty(document.content):
            return Table.of_columns({}, source)
        if isinstance(table := document.content, Table):
            used.append(table.layout)  # A long list of records is parsed straight to a table.
        else:
            if (layout := self._layout(document)) is None:
                raise self._unknown(document)
            table = replace(layout.read(document), layout=layout.name)
            used.append(layout.name)
        if len(table) and (layout := self._layout(rows := self.document(source, table))):
            table = replace(layout.read(rows), layout=layout.name)
            used.append(layout.name)
        if self.named and self.named not in (*used, SHARDS) and len(table):
            raise InputError(f"{source} does not have the layout of {self._as_named()}")
        if table.typed and self.choices.blanks:
            table = table.with_blanks(self.choices.blanks)
        parts = [table, table.images] if table.images else [table]
        had = [name for name in self.choices.names() if any(part.named(name) for part in parts)]
        return replace(table, had=frozenset(had)) if had else table

    def _layout(self, document: Document[Any]) -> Layout | None:
        layouts = self._layouts(type(document.content))
        for layout in (each for each in layouts if each.name == self.named):
            # A layout of text checks each line. Any other relies on the keys that it matched.
            tests = filter(None, (layout.matches, layout.resembles))
            checks = layout.takes in (Text, Folder) or layout.matches is None
            if checks or any(test(document) for test in tests):
                return layout
        if isinstance(document.content, Folder) and self.named:
            return None
        matching = [each for each in layouts if each.matches and each.matches(document)]
        found = [layout for layout in matching if not layout.general]
        if not found:
            similar = [each for each in layouts if each.resembles and each.resembles(document)]
            found = list({layout.name: layout for layout in matching + similar}.values())
        names = [layout.name for layout in found]
        if isinstance(document.content, Folder) and found and not matching:
            names.append(SHARDS)
        if len(names) > 1:
            fix = f"Choose with {options(self.option, names)}" if self.option else "Add a header"
            raise InputError(f"{document.source} can be read as {' or as '.join(names)}. {fix}")
        return found[0] if found else None

    def _unknown(self, document: Document[Any]) -> InputError:
        content = document.content
        start = some(content.head[:1] if isinstance(content, Text) else [content])
        fitting = [each.name for each in self._layouts(type(content))]
        fix = ""
        if self.option and fitting:
            fix = f". If it is one of {', '.join(fitting)}, pass {option(self.option, 'NAME')}"
        return RoleAbsent(f"{document.source} is in no known layout: found {start}{fix}")

    def picked(self, table: Table, pick: str) -> Table | InputError:
        """The rows that `FIELD=VALUE` picks, or why there are none. A bare value is a split."""
        if pick == "all" or not (len(table) or table.images):
            return table
        if not pick:
            return self._usual_split(table)
        field, _, value = pick.rpartition("=")
        listing = table.images if table.images and table.images.named(field or "split") else table
        if not (name := listing.named(field or "split")):
            raise listing.error(f"there is no field {field or 'split'!r}", f"Correct #{pick}")
        # Karpathy's training split includes the images that he marked `restval`.
        synonyms = {"train": ("train", "restval"), "val": VALIDATION}
        values = synonyms.get(pick, [value.casefold()])
        cells = [str(cell).strip().casefold() for cell in listing[name]]
        rows = [row for row, cell in enumerate(cells) if cell in values]
        if not rows:
            found = some(dict.fromkeys(map(str, listing[name])), 10)
            return InputError(f"{table.source}: {name!r} is never {value!r}, only {found}")
        return table.take(rows) if listing is table else replace(table, images=listing.take(rows))

    def _usual_split(self, table: Table) -> Table | InputError:
        column = table.by_split and table.named("split")
        if not column or len(splits := list(dict.fromkeys(map(str, table[column])))) < 2:
            return table
        told = f"{table.source} holds the splits {some(splits)}"
        if table.by_split == "all":
            note = f"{told}, and all are read; for one, write {table.source}#{splits[-1]}"
            return replace(table, notes=(*table.notes, note))
        if self.choices.training or table.by_split not in splits:
            picks = " or ".join(f"`{table.source}#{split}`" for split in splits)
            raise InputError(f"{told}. Pick one: {picks}")
        note = f"{told}, and {table.by_split} is used; for another, write {table.source}#val"
        return self.picked(replace(table, notes=(*table.notes, note)), table.by_split)


def reusable(path: str) -> Any:
    """A source that can be read several times, which a pipe cannot."""
    if path != "-" and (not os.path.exists(path) or Path(path).is_file() or Path(path).is_dir()):  # noqa: PTH110
        return path
    return Document(name_of(path, ""), load(path), "", frozenset(), None)


def _is_empty(content: object) -> bool:
    """Blank lines in a .txt file are blank captions."""
    if not isinstance(content, Text):
        return isinstance(content, list | dict) and not content
    return not content.data or (content.data.isspace() and content.suffix != ".txt")


def _is_data_file(item: object) -> bool:
    return isinstance(item, str) and ("." in item or "/" in item) and os.path.isfile(item)  # noqa: PTH113 - never raises


def _content_of(source: Any, name: str) -> object:
    """An object in memory as a Table, a dict or a list, if it is like one."""
    if hasattr(source, "imgToAnns"):  # pycocotools' COCO
        return source.dataset
    if type(source) in (dict, list):
        return source
    from annoeval.io.frames import frame_table

    if (table := frame_table(source, name)) is not None:
        return table
    if isinstance(source, Mapping | ItemsView):
        return dict(source)
    ordered = isinstance(source, Iterable) and not isinstance(source, bytes | set | frozenset)
    return listed(source) if ordered and getattr(source, "ndim", 1) > 0 else source
