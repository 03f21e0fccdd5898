"""Dividing photos for training and testing without letting one picture fall on both sides."""

import numpy as np

from ...errors import PhotorayError
from ...models.encoder.checkpoint import SAME_PICTURE
from .neighbours import close_pairs, linked_sets

_SHARES = {"validation": 0.1, "test": 0.15}


def families(scenes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A number per photo, shared by near-duplicates and by the members of a named group."""
    named = np.flatnonzero(groups != "")
    _, first, member_of = np.unique(groups[named], return_index=True, return_inverse=True)
    grouped = np.stack([named, named[first][member_of]], axis=1)
    return linked_sets(np.concatenate([grouped, close_pairs(scenes, SAME_PICTURE)]), len(groups))


def deal(family: np.ndarray, shares: list[float], seed: int = 0) -> np.ndarray:
    """The part that each photo falls in, with whole families dealt at random to match `shares`."""
    _, member_of, sizes = np.unique(family, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(sizes))
    middle = (np.cumsum(sizes[order]) - sizes[order] / 2) / len(family)
    part = np.empty(len(sizes), int)
    dealt = np.searchsorted(np.cumsum(shares)[:-1] / sum(shares), middle)
    for index in range(len(shares)):  # a few large families must not leave a part empty
        if index not in dealt and len(sizes) >= len(shares):
            dealt[np.argmax(dealt == np.bincount(dealt).argmax())] = index
    part[order] = dealt
    return part[member_of]


def follow_families(given: np.ndarray, family: np.ndarray) -> np.ndarray:
    """A photo with no split joins a held-out member of its family, or else training."""
    splits = np.where(given == "", "train", given).astype(object)
    for name in ("validation", "test"):
        splits[(given == "") & np.isin(family, family[given == name])] = name
    return splits


def draw_splits(given: np.ndarray, family: np.ndarray) -> np.ndarray:
    """Honours the splits given, and draws those that are absent from the training photos."""
    splits = follow_families(given, family)
    wanted = [name for name in _SHARES if name not in given and not (name == "test" and given.any())]
    training = np.flatnonzero(splits == "train")
    if wanted and len(training):
        shares = [_SHARES[name] for name in wanted]
        splits[training] = np.array([*wanted, "train"], object)[deal(family[training], [*shares, 1 - sum(shares)])]
    if "train" not in splits or "validation" not in splits:
        raise PhotorayError("There are too few distinct photos or groups to fill a training and a validation split.")
    return splits


def uniformise(means: np.ndarray, most: int = 1200, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Rows and whether to flip each: at most `most` per 0.1 of mean score, with flips filling thinner bins."""
    random, bins = np.random.default_rng(seed), np.floor(means * 10 + 1e-9)
    rows, flips = [], []
    for value in np.unique(bins):
        chosen = random.permutation(np.flatnonzero(bins == value))[:most]
        mirrored = chosen[: most - len(chosen)]
        rows += [*chosen, *mirrored]
        flips += [False] * len(chosen) + [True] * len(mirrored)
    return np.array(rows, int), np.array(flips, bool)
