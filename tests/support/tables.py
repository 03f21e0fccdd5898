"""Tables too large to score: real rows repeated under new names, with vectors that vary as real ones do."""

import numpy as np
import pyarrow as pa

from photoray.catalog.table.table import Table
from photoray.stages.columns import matrix
from photoray.stages.scores.encoder import VECTORS


def made_up_rows(real_table, count, start=0):
    real, random = Table(str(real_table)).latest().to_table(), np.random.default_rng(start)
    rows = real.take(np.arange(count) % len(real))
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    mixtures = random.standard_normal((count, len(real)), np.float32) / len(real) ** 0.5
    for field in VECTORS[:2]:
        known = matrix(real[field.name])
        vectors = known.mean(0) + mixtures @ (known - known.mean(0))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        columns[field.name] = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float16).ravel(), type=field.type)
    columns["uri"] = [f"/made-up/{number}.jpg" for number in range(start, start + count)]
    columns["content_hash"] = [f"{number:016x}" * 2 for number in range(start, start + count)]
    columns["source"] = ["/made-up"] * count
    return pa.table(columns, schema=rows.schema)
