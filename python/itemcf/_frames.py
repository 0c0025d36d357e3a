"""Data frames and sparse matrices as Arrow tables, a whole column at a time."""

import sys
from numbers import Integral
from typing import Any


def as_arrow(ratings: Any, options: dict[str, object]) -> object:
    """Give what offers the Arrow C stream. Columns in `options` are respelt to suit it."""
    # A library that has not been imported cannot have made `ratings`.
    pandas, polars, sparse = map(sys.modules.get, ("pandas", "polars", "scipy.sparse"))
    if pandas and isinstance(ratings, pandas.Series):
        ratings = ratings.to_frame("rating" if ratings.name is None else ratings.name)
    if pandas and isinstance(ratings, pandas.DataFrame):
        return _from_pandas(ratings, options)
    if polars and isinstance(ratings, polars.DataFrame | polars.LazyFrame):
        return _from_polars(ratings)
    if sparse and sparse.issparse(ratings):
        return _from_sparse(ratings)
    return ratings


def _from_pandas(frame: Any, options: dict[str, object]) -> object:
    import pyarrow as pa

    # A named level of the index is data, as after set_index or groupby. Any other counts rows.
    labels: list[object] = list(frame.columns)
    levels = {
        name: frame.index.get_level_values(level)
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in labels
    }
    columns = [*levels.values(), *(column for _, column in frame.items())]
    labels = [*levels, *labels]

    for option, label in options.items():
        if option.endswith("_column") and isinstance(label, Integral) and label in labels:
            options[option] = str(labels.index(label) + 1)
    # Integer labels are what pandas gives a file with no header, and so they count as none.
    names = ["" if isinstance(label, Integral) else _name(label) for label in labels]
    return pa.Table.from_arrays([_column(column) for column in columns], names=names)


def _name(label: object) -> str:
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def _column(column: Any) -> object:
    import pyarrow as pa

    try:
        array = pa.array(column, from_pandas=True)
        # Objects such as periods would arrive as the bytes that store them.
        if not isinstance(array.type, pa.BaseExtensionType) or _is_uuid(array.type):
            return array
    except (ValueError, TypeError, OverflowError, NotImplementedError):
        pass
    # What has no one Arrow type, such as numbers among strings, is taken as a CSV would spell it.
    return pa.array(column.astype("string"), from_pandas=True)


def _is_uuid(kind: Any) -> bool:
    return bool(kind.extension_name == "arrow.uuid")


def _from_polars(frame: Any) -> object:
    import polars as pl

    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    # Python objects would arrive as their addresses.
    frame = frame.with_columns(
        pl.Series(name, [None if cell is None else str(cell) for cell in frame[name]], pl.String)
        for name, kind in frame.schema.items()
        if kind == pl.Object
    )
    # Polars exports these in ways of its own, which Arrow's readers refuse.
    own = [
        name for name, kind in frame.schema.items() if str(kind) in ("Null", "Int128", "UInt128")
    ]
    return frame.cast(dict.fromkeys(own, pl.String)) if own else frame


def _from_sparse(matrix: Any) -> object:
    import pyarrow as pa

    if matrix.ndim != 2:
        raise ValueError("a matrix needs a row for each user and a column for each item")
    # SciPy means a repeated entry as a sum. The caller's matrix is left as it is.
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    entries = rows.tocoo(copy=False)
    return pa.table({"user": entries.row, "item": entries.col, "rating": entries.data})
