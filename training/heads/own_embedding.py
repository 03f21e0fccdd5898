"""A table's embedding column from a user's stage, as the input of a head."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...catalog.config import load_config
from ...catalog.table.table import Table
from ...errors import UsageError
from ...models.cards import OwnEmbedding
from ...stages import presets
from ...stages.custom import needs_no_code
from ..ratings.encoded import stored_vectors
from ..ratings.ratings import Ratings


class EmbeddingColumn:
    def __init__(self, table: Table, name: str) -> None:
        config = load_config(table)
        steps = [presets.stored(config).steps[stage.name] for stage in config.stages]
        vectors = {f.name: step for step in steps for f in step.columns if pa.types.is_fixed_size_list(f.type)}
        if name not in vectors:
            raise UsageError(
                f"{table.uri} has no embedding '{name}' from a stage of yours, only {', '.join(vectors) or 'none'}. "
                f"Add one with `photoray score SOURCE --stage {name}=embedding:MODEL`."
            )
        self.name, self._table, self._step = name, table, vectors[name]
        option = self._step.stage.option
        self.card = OwnEmbedding(self._step.fingerprint, option if option and needs_no_code(option) else None)

    def covered(self, ratings: Ratings) -> Ratings:
        """The ratings of the photos that have the embedding."""
        has = np.zeros(len(ratings), bool)
        for positions, _ in stored_vectors(self._table, self._step, [self.name], list(ratings.photos)):
            has[positions] = True
        lacking = {photo.uri: f"has no current {self.name} in the table" for photo in ratings.photos[~has]}
        return replace(ratings.take(has), left_out=ratings.left_out | lacking)

    def vectors(self, ratings: Ratings) -> np.ndarray:
        positions, parts = zip(*stored_vectors(self._table, self._step, [self.name], list(ratings.photos)), strict=True)
        return np.vstack(parts)[np.concatenate(positions).argsort()]
