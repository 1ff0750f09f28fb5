"""The public files that the tests read, which the repository may not carry.

pins.tsv gives each one's place, size and checksum, and a URL pinned to a commit. A file without a
URL is rebuilt from others.
"""

import csv
import shutil
from pathlib import Path

from annoeval.errors import InputError
from annoeval.store.fetch import PinnedFile, Unavailable, digest, fetch
from annoeval.store.files import whole_file
from annoeval.store.mirror import Mirror
from tests.fetch_data.rebuilt import Rebuilder


def pins():
    with Path(__file__).with_name("pins.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return {
        row["name"]: PinnedFile(
            name=row["name"].rpartition("/")[2],
            size=int(row["size"]),
            sha256=row["sha256"],
            urls=[row["url"]] if row["url"] else [],
        )
        for row in rows
    }


def fill(folder, mirror=None, offline=None, starts=("",)):
    """Add what `folder` lacks of the names with these `starts`. Yields each name and any error."""
    mirror, wanted = Mirror(mirror), pins()
    rebuilder = Rebuilder(folder, wanted, mirror, offline)
    # Those with a URL come first, since the others are made from them.
    for name in sorted(wanted, key=lambda name: not wanted[name].urls):
        if name.startswith(tuple(starts)):
            try:
                _provide(name, wanted[name], rebuilder)
                yield name, None
            except (InputError, OSError) as error:
                yield name, error


def _provide(name, pinned, rebuilder):
    target = rebuilder.folder / name
    is_exact = bool(pinned.urls) or rebuilder.is_exact(name)
    if target.exists() and (not is_exact or digest(target) == pinned.sha256):
        return
    with whole_file(target) as staged:
        try:
            shutil.copyfile(fetch(pinned, rebuilder.mirror, rebuilder.offline), staged)
        except Unavailable:
            if pinned.urls:
                raise
            staged.write_bytes(rebuilder.build(name))
        if is_exact and digest(staged) != pinned.sha256:
            raise InputError("rebuilt, it does not have the checksum on record")
