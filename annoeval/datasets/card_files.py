"""Find a card by its name or its path, and read it."""

import hashlib
import re
from dataclasses import fields
from functools import cache
from pathlib import Path

import msgspec

from annoeval.datasets.cards import Card, File, stays_inside
from annoeval.errors import InputError, some
from annoeval.store.files import shipped_folder


def card_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped_folder("dataset_cards").glob("*.toml"))}


def load_card(name: str | Path) -> Card:
    """One of ours by its name, or a user's by its path."""
    if str(name).lower().endswith(".toml"):
        return _users_card(Path(name).expanduser())
    paths = card_paths()
    for stem, path in paths.items():
        if _plain(stem) == _plain(str(name)):
            return read_card(path)
    raise InputError(
        f"there is no data set {str(name)!r}; choose from {', '.join(paths)}, "
        "or give the path of a .toml card"
    )


def _parse(path: Path, origin: str = "") -> Card:
    card = msgspec.toml.decode(path.read_text("utf-8-sig"))
    known = {field.name for field in fields(File)} - {"name", "beside_card"}
    for key, file in msgspec.convert(card.get("files", {}), dict[str, dict]).items():
        name = key.rpartition("/")[2]  # In our cards, a prefix only tells namesakes apart.
        if unknown := sorted(set(file) - known):
            raise ValueError(f"the file {key!r} has the unknown fields {some(unknown)}")
        if not stays_inside(key) or name in ("", "."):
            raise ValueError(f"the file {key!r} must lie in the card's folder, or below it")
        place = str(Path(origin).parent / key) if origin else None
        card["files"][key] = {**file, "name": name, "beside_card": place}
    return msgspec.convert({"title": path.stem, **card, "name": path.stem, "origin": origin}, Card)


read_card = cache(_parse)  # Ours never change.


def _users_card(path: Path) -> Card:
    try:
        card = _parse(path, str(path.parent.resolve() / path.name))
    except OSError as error:
        raise InputError(f"the card {path} cannot be read: {error.strerror}") from error
    except re.error as error:
        raise InputError(f"{path}: the pattern {error.pattern!r} is wrong: {error}") from error
    except (ValueError, msgspec.MsgspecError) as error:
        raise InputError(f"{path}: {error}") from error
    for key, file in card.files.items():
        # The cache knows a file without a checksum only by its name, which others may share.
        if (file.urls or key in card.images.archives) and not file.sha256:
            raise InputError(f"{path}: {key} needs a `sha256`, as do downloads and image archives")
    card.revision = _state_of(card.own_files())
    return card


def _state_of(places: list[Path]) -> str:
    """Changes when a file in one of these places is edited."""
    paths = [path for place in places for path in (place, *sorted(place.rglob("*")))]
    stats = [path.stat() for path in paths if path.exists()]
    marks = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
    return hashlib.sha256(repr(marks).encode()).hexdigest()


def _plain(name: str) -> str:
    return re.sub(r"^ms|[^a-z0-9]", "", name.lower())
