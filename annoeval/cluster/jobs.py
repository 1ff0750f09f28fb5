"""A Dask cluster, as two operations on lists of parts: map and shuffle.

Every part follows from the input files by pure tasks, so Dask recomputes what a dead worker held.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import chain
from operator import getitem, itemgetter
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from annoeval import __version__
from annoeval.errors import InputError, uses_flags, using_flags
from annoeval.kernel.threads import cores
from annoeval.ragged import offsets_from, pick
from annoeval.reading import unheard
from annoeval.store.memory import paused_gc
from annoeval.store.progress import progress

if TYPE_CHECKING:
    from distributed import Client, Future
    from distributed.deploy import Cluster

Scheduler: TypeAlias = "str | Client | Cluster"
Parts: TypeAlias = "Sequence[Future]"
Column: TypeAlias = Iterable[object]  # Parts, or a small value for each part.
Work: TypeAlias = Callable[..., Any]

_SMALLEST_PART, _LARGEST_PART = 2**21, 2**25  # In bytes.


class Parcel:
    """How workers hold a value: compact, and of a size that Dask can tell. No array is copied."""

    def __init__(self, value: object) -> None:
        import cloudpickle  # It carries a metric that the user's own script defines.

        buffers: list[pickle.PickleBuffer] = []
        self.pickled = cloudpickle.dumps(value, 5, buffers.append)
        self.arrays = [np.asarray(buffer.raw().toreadonly()) for buffer in buffers]

    def __sizeof__(self) -> int:
        return len(self.pickled) + sum(array.nbytes for array in self.arrays)


Letter: TypeAlias = tuple[int, int, Parcel]  # A message with its destination and its sender.


class Jobs:
    """Each method calls `work` on every row of its columns, with `shared` as keywords."""

    def __init__(self, client: "Client") -> None:
        self.client = client

    def map(self, work: Work, *columns: Column, **shared: object) -> Parts:
        return self._start(work, Parcel, *columns, **shared)

    def ask(self, work: Work, *columns: Column, **shared: object) -> list[Any]:
        """For small answers that the driver needs."""
        return list(self.each(self.map(work, *columns, **shared)))

    def unzip(self, work: Work, *columns: Column, **shared: object) -> tuple[Parts, Parts]:
        """For `work` that returns two values."""
        both = self._start(work, _pack_each, *columns, **shared)
        first, second = (self.client.map(itemgetter(at), both, key="unzip") for at in (0, 1))
        return first, second

    def map_and_ask(
        self, work: Work, *columns: Column, doing: str, **shared: object
    ) -> tuple[Parts, list[Any]]:
        """`work` returns what stays on its worker, and an answer for the driver."""
        kept, answers = self.unzip(work, *columns, **shared)
        return kept, list(self.each(answers, doing))

    def shuffle(self, work: Work, *columns: Column, to: int, **shared: object) -> Parts:
        """`work` yields (destination, message), for destinations below `to`.

        A new part is the list of its messages, in the order of their senders.
        """
        sent = self._start(work, _pack_messages, *columns, **shared)
        # Dask's shuffle makes as many partitions as it is given, so some may have to be empty.
        padded = [*sent, *([] for _ in range(to - len(sent)))]
        return self._exchange(self.client.map(_signed, padded, range(len(padded))), to)

    def each(self, parts: Parts, doing: str = "working") -> Iterator[Any]:
        """The parts' values, fetched one at a time."""
        with progress(doing, len(parts), " parts") as bar:
            for part in parts:
                yield _unpacked(part.result())
                bar.update()

    def parts_for(self, *held: Parts) -> int:
        """Into how many parts to divide all this: large ones, but enough to keep workers busy."""
        size = sum(self.client.gather(self.client.map(Parcel.__sizeof__, list(chain(*held)))))
        threads = sum(self.client.nthreads().values())
        return max(size // _LARGEST_PART + 1, min(size // _SMALLEST_PART, threads))

    def _start(self, work: Work, finish: Work, *columns: Column, **shared: object) -> Parts:
        from dask.utils import funcname

        # Shared values are a task of their own, so that they travel to each worker only once.
        common = self.client.submit(getitem, [Parcel(shared)], 0, pure=False)
        task = partial(_call, __version__, uses_flags(), work, finish)
        packed = [[v if hasattr(v, "key") else Parcel(v) for v in column] for column in columns]
        return self.client.map(task, *packed, key=funcname(work), pure=False, shared=common)

    def _exchange(self, letters: Parts, count: int) -> Parts:
        """Dask's staged shuffle. `Bag.groupby` calls it too, but with a hash that mixes parts."""
        from dask.bag.core import from_delayed, groupby_tasks

        grouped = groupby_tasks(from_delayed(letters), itemgetter(0), hash=int)
        return self.client.compute(grouped.map_partitions(_inbox).to_delayed()[:count])


@dataclass(frozen=True)
class Spread:
    """A list that lies in the parts, and has `sizes[i]` items in part i. A slice is fetched."""

    jobs: Jobs
    parts: Parts
    sizes: list[int]
    fetch: Work  # Gives a part's items at some positions within it.

    @property
    def starts(self) -> np.ndarray:
        return offsets_from(np.array(self.sizes))

    def __len__(self) -> int:
        return sum(self.sizes)

    def __getitem__(self, chosen: slice) -> list[Any]:
        return self.at(np.arange(*chosen.indices(len(self))))

    def owners(self, positions: np.ndarray) -> np.ndarray:
        return self.starts.searchsorted(positions, "right") - 1

    def at(self, positions: np.ndarray, *more: np.ndarray) -> list[Any]:
        """`fetch` also gets the positions' entries in each array of `more`."""
        owners = self.owners(positions)
        used, within = np.unique(owners).tolist(), positions - self.starts[owners]
        columns = ([cells[owners == part] for part in used] for cells in (within, *more))
        found = list(chain(*self.jobs.ask(self.fetch, [self.parts[at] for at in used], *columns)))
        return pick(found, np.argsort(owners, kind="stable").argsort())


def members_of(owners: np.ndarray, count: int) -> list[np.ndarray]:
    """For each owner from 0, its positions in order."""
    owners = owners.astype(np.min_scalar_type(-count))  # Narrow numbers sort in linear time.
    order = np.argsort(owners, kind="stable")
    starts = owners.searchsorted(np.arange(count, dtype=owners.dtype), sorter=order)
    return np.split(order, starts)[1:]


@contextmanager
def connect(scheduler: Scheduler) -> Iterator[Jobs]:
    """`scheduler` is an address, "local", or a Dask client or cluster, which is left running."""
    needed = ["distributed", "cryptography"] if scheduler == "local" else ["distributed"]
    if not all(map(find_spec, needed)):
        raise InputError("a cluster needs: `pip install 'dask[distributed]' cryptography`")
    from dask import config
    from distributed import Client, KilledWorker

    from annoeval.cluster.local import local_cluster

    with ExitStack() as stack:
        # Tasks carry the ids of their images, which Dask would warn of.
        stack.enter_context(config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}))
        if scheduler == "local":
            scheduler = stack.enter_context(local_cluster(cores()))
        if not isinstance(scheduler, Client):
            try:
                scheduler = stack.enter_context(Client(scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(f"cannot reach the scheduler {scheduler}: {error}") from None
        try:
            yield Jobs(cast(Client, scheduler))
        except CancelledError:
            raise InputError("the scheduler stopped before the scores were ready") from None
        except KilledWorker:
            raise InputError(
                "one task ended several workers in turn, most likely for lack of memory. Give "
                "the workers more, or split the largest input file"
            ) from None


def _call(
    version: str, flags: bool, work: Work, finish: Work, *row: Parcel, shared: Parcel
) -> object:
    from annoeval import __version__ as here

    if here != version:
        raise InputError(f"a worker has annoeval {here}, and this is {version}: install the same")
    # A worker in the driver's own process must not report each piece as an input.
    with paused_gc(), using_flags(flags), unheard():
        return finish(work(*map(_unpacked, row), **_unpacked(shared)))


def _unpacked(held: Parcel | list[Parcel]) -> Any:
    if isinstance(held, list):
        return list(map(_unpacked, held))
    return pickle.loads(held.pickled, buffers=held.arrays)


def _pack_each(values: Iterable[object]) -> list[Parcel]:
    return list(map(Parcel, values))


def _pack_messages(messages: Iterable[tuple[int, object]]) -> list[tuple[int, Parcel]]:
    return [(destination, Parcel(message)) for destination, message in messages]


def _signed(messages: list[tuple[int, Parcel]], sender: int) -> list[Letter]:
    return [(destination, sender, message) for destination, message in messages]


def _inbox(groups: Iterable[tuple[int, list[Letter]]]) -> list[Parcel]:
    return [message for _, letters in groups for *_, message in sorted(letters, key=itemgetter(1))]
