"""A few instances of each large bag, held in memory so that training needs few full passes."""

from collections.abc import Callable, Iterable
from tempfile import SpooledTemporaryFile

import numpy as np

from .._bags.bags import Bags
from .._bags.derived import bags_of, join
from .._bags.store import INSTANCE_BYTES, UNIFORM, Part, offsets_of, spilled
from .._util.memory import allowance
from .._util.types import Array, Floats, Indices, Mask

COPIES = 3  # of a shortlist as it is renewed
BLOCKS = 32  # in which rows are moved, so that no further copy exists

# Of a part: the instances that are wanted, and the new ones' rows.
Gathered = tuple[Indices, Floats]


def room_for(bags: Bags, limit: int) -> int:
    """Return how many instances a shortlist may hold within so many bytes."""
    return limit // (COPIES * (bags.n_features * bags.dtype.itemsize + INSTANCE_BYTES))


class Shortlist:
    """`bags` are the rows `instances` of the `full` bags, which are ascending.

    A pass says which instances it wants, at least one a bag. Others stay while there is `room`.
    """

    bags: Bags

    def __init__(self, full: Bags, room: int, rng: np.random.Generator) -> None:
        self.full, self.room, self._rng = full, room, rng
        self.instances: Indices = np.empty(0, np.int64)

    def renew(self, choose: Callable[[Part], Mask]) -> None:
        """Make one pass, in which `choose` marks the wanted instances of each part."""
        marks = np.zeros(self.full.sizes.sum(), bool)
        marks[self.instances] = True
        known = np.packbits(marks)  # a cluster's workers are sent this

        def gather(part: Part) -> Gathered:
            marked = np.flatnonzero(choose(part))
            places = marked + part.instances.start
            return places, part.X[part.rows()[marked[~_is_set(known, places)]]]

        self._keep(self.full._map(gather))

    def fetch(self, instances: Indices) -> None:
        """Begin the list with these instances, which are ascending. No others are read."""
        rows = self._table(len(instances))
        for block in np.array_split(np.arange(len(instances)), min(BLOCKS, len(instances))):
            rows[block[0] : block[-1] + 1] = self.full._take(instances[block])
        self._hold(instances, rows)

    def _table(self, n_rows: int) -> Floats:
        """Past its share of the memory limit, it lies in a temporary file."""
        share = allowance(self.full._in_memory) // COPIES
        return spilled((n_rows, self.full.n_features), self.full.dtype, share)

    def _keep(self, parts: Iterable[Gathered]) -> None:
        """Take in new rows. Past their share of the memory limit, they go to temporary files."""
        share, chosen = allowance(self.full._in_memory) // COPIES, []
        with SpooledTemporaryFile(share // 4) as fresh:
            for places, rows in parts:
                chosen.append(places)
                fresh.write(np.ascontiguousarray(rows, self.full.dtype).data)
            wanted = join(chosen)
            idle = np.setdiff1d(self.instances, wanted, assume_unique=True)
            idle = self._rng.permutation(idle) if self.room else idle
            instances = np.sort(np.concatenate([wanted, idle[: max(0, self.room - len(wanted))]]))
            merged = self._table(len(instances))
            is_old = np.isin(instances, self.instances, assume_unique=True)
            fresh.seek(0)
            for block in np.array_split(np.arange(len(instances)), BLOCKS):
                old, new = block[is_old[block]], block[~is_old[block]]
                if len(old):
                    merged[old] = self.bags._take(np.searchsorted(self.instances, instances[old]))
                values = np.frombuffer(fresh.read(len(new) * merged[0].nbytes), merged.dtype)
                merged[new] = values.reshape(len(new), merged.shape[1])
        self._hold(instances, merged)

    def _hold(self, instances: Indices, rows: Floats) -> None:
        self.instances = instances
        sizes = np.diff(np.searchsorted(instances, offsets_of(self.full.sizes)))
        weights = self.full._weights[instances] if self.full._weights.size else UNIFORM
        self.bags = bags_of(rows, sizes, weights)


def _is_set(bits: Array, places: Indices) -> Mask:
    """Look up bits as `numpy.packbits` packs them: the first is a byte's highest."""
    byte, bit = np.divmod(places, 8)
    return np.asarray((bits[byte] >> (7 - bit)) & 1, bool)
