"""Read posts. A post is the tags that one user gave one image."""

import math
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone

from annoeval.errors import InputError, option, some
from annoeval.io import names
from annoeval.io.cells import cells_in, ids_in, is_number
from annoeval.io.choices import DEFAULTS, Choices
from annoeval.io.read import Reader
from annoeval.io.schema import Columns, Role, Schema
from annoeval.io.tag_columns import SCHEMAS, part_of
from annoeval.io.tag_lists import TagRows
from annoeval.io.tags import finished
from annoeval.reading import sought_in
from annoeval.records import Tags
from annoeval.store.memory import paused_gc
from annoeval.tags.cells import tag_sets

Post = tuple[str, str]  # The user and the image.
Posts = dict[Post, set[str]]

USER = Role("user", ("user", "user_id", "user_name", "uid", "owner"))
TIME = Role("time", ("timestamp",), ("time",), ("date",))
_ITEMS = (f"{item}{end}" for item in ("photo", "item", "resource", "movie") for end in ("_id", ""))
_IMAGES = (*names.IMAGE_IDS, *names.FILE_NAMES, *_ITEMS)
_KEY = "(user, image)"


class PostTable:
    """A table whose rows each belong to a post. `role` is "prediction" or "truth"."""

    def __init__(
        self,
        source: object,
        name: str,
        role: str,
        choices: Choices = DEFAULTS,
        flag: str = "layout",
    ) -> None:
        if hasattr(source, "as_tags"):
            raise InputError(
                "no prepared data set has users: make files with `annoeval personal split`"
            )
        tags = SCHEMAS[role]
        self._schema = Schema("posts", name, flag, tags.roles, (*tags.others, USER), _IMAGES)
        table = Reader(self._schema, choices).one_table(source)
        self._columns = Columns(table, self._schema, choices)
        (user,) = self._columns.require(USER, "the user")
        others = set(table.names).difference(table.find_all(_IMAGES))
        if not (images := self._columns.claim_ids(not_ids=others)):
            self._columns.require(Role("id", ()), "the image")
        pair = (map(str, ids_in(table, column)) for column in (user, images[0]))
        self.posts: list[Post] = list(zip(*pair, strict=True))

    @paused_gc()
    def tags(self) -> Tags:
        """With each post in the place of an image."""
        columns = self._columns
        other_ids = columns.table.find_all(names.IDS)
        table = replace(columns.table, names=[n for n in columns.free if n not in other_ids])
        table = table.with_columns({_KEY: list(map(_key, self.posts))})
        choices = replace(columns.choices, fields={**columns.choices.fields, "id": _KEY})
        part = part_of(table, self._schema, choices)
        if not isinstance(part, TagRows):
            fix = option(f"{self._schema.roles[0].name}-field", "NAME")
            raise table.error("no field is known to hold tags", f"Name it: {fix}")
        assert part.reading is not None
        fields = {**part.reading.fields, **columns.roles}
        sought = sought_in([part.reading, columns.reading()])
        reading = part.reading._replace(fields=fields, sought=sought)
        return finished([replace(part, reading=reading)], table.source, "posts")

    def tag_sets(self) -> Posts:
        record, by_key = self.tags(), {_key(post): post for post in self.posts}
        tagged = zip(record.ids, tag_sets(record), strict=True)
        if not (posts := {by_key[str(key)]: set(map(str, tags)) for key, tags in tagged if tags}):
            raise InputError(f"{record.source} has no tags")
        return posts

    def times(self) -> dict[Post, float]:
        """The time of each post's latest row."""
        table, times = self._columns.table, dict[Post, float]()
        cells = cells_in(table, self._columns.require(TIME, "the time")[0])
        for row, (post, cell) in enumerate(zip(self.posts, cells, strict=True)):
            if (time := _as_time(cell)) is None:
                raise InputError(
                    f"{table.where(row)}: expected a time, as a number or as 2024-05-31T18:00, "
                    f"found {some([cell])}"
                )
            times[post] = max(time, times.get(post, time))
        if len(forms := {is_number(str(cell).strip()): cell for cell in cells}) > 1:
            # A number may be in milliseconds, or a date such as 20240531.
            raise table.error(
                f"times such as {some(forms.values())} do not compare", "Use one form"
            )
        return times


def _key(post: Post) -> str:
    return f"(user {post[0]!r}, image {post[1]!r})"


def _as_time(cell: object) -> float | None:
    """A number as it is, and an ISO 8601 date in seconds since 1970. None for anything else."""
    text = str(cell).strip()
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        return float(text) if math.isfinite(float(text)) else None
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))  # Python 3.10 has no Z.
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    return None
