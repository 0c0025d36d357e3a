"""Every kind of input follows the rules of files."""

import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from conftest import ROOT, summary_of

import itemcf


def ids_as(kind):
    return lambda frame: frame.astype({"user": kind, "item": kind})


def arrow_ids_as(*kinds):
    def convert(frame):
        columns = {name: pa.array(column) for name, column in frame.items()}
        for kind in kinds:
            columns |= {name: columns[name].cast(kind) for name in ("user", "item")}
        return pa.table(columns)

    return convert


def polars_ids_as(*kinds):
    def convert(frame):
        ids = pl.col("user", "item")
        for kind in kinds:
            ids = ids.cast(kind)
        return pl.from_pandas(frame).with_columns(ids)

    return convert


def newest(frame):
    return frame.sort_values("timestamp").drop_duplicates(["user", "item"], keep="last")


def sparse(kind):
    def convert(frame):
        rows = newest(frame)
        return kind(sp.coo_array((rows.rating, (rows.user, rows["item"]))))

    return convert


def in_odd_chunks(frame):
    table = pa.table(frame)
    chunks = [table[:1], table[:0], table[1:5000], table[5000:]]
    return pa.RecordBatchReader.from_batches(table.schema, pa.concat_tables(chunks).to_batches())


KINDS = {
    "pandas": lambda frame: frame,
    "shuffled index": lambda frame: frame.sample(frac=1, random_state=1),
    "named index": lambda frame: frame.set_index("user"),
    "index that is also a column": lambda frame: frame.set_index("user", drop=False),
    "series": lambda frame: newest(frame).set_index(["user", "item"]).rating.rename(None),
    "integer labels": lambda frame: frame.set_axis(range(4), axis=1),
    "datetimes": lambda frame: frame.assign(
        timestamp=pd.to_datetime(frame.timestamp, unit="s", utc=True)
    ),
    "other objects": lambda frame: frame.assign(tags=[["a"], {1: 2}] * (len(frame) // 2)),
    "mixed objects": lambda frame: frame.assign(
        user=frame.user.astype(object).where(frame.index % 2 == 0, frame.user.astype(str))
    ),
    **{kind: ids_as(kind) for kind in ("object", "str", "category", "float32", "float64")},
    **{kind: ids_as(kind) for kind in ("Int64", "int16", "uint64")},
    "polars": pl.from_pandas,
    "polars lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "polars slice": lambda frame: pl.from_pandas(pd.concat([frame[:7], frame]))[7:],
    "polars wide integers": polars_ids_as(pl.Int128),
    "polars strings": polars_ids_as(pl.String),
    "polars categories": polars_ids_as(pl.String, pl.Categorical),
    "polars empty column": lambda frame: pl.from_pandas(frame).with_columns(note=None),
    "arrow chunks": in_odd_chunks,
    "arrow large strings": arrow_ids_as(pa.large_string()),
    "arrow dictionary": arrow_ids_as(pa.string(), pa.dictionary(pa.int16(), pa.string())),
    "csr": sparse(sp.csr_matrix),
    "csc": sparse(sp.csc_array),
    "coo": sparse(sp.coo_array),
}


@pytest.fixture(scope="module")
def expected(model):
    return model.recommend_all()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gives_what_the_csv_gives(kind, frame, expected):
    assert itemcf.fit(KINDS[kind](frame)).recommend_all() == expected


def test_several_paths(frame, expected, tmp_path):
    frame[:100].to_csv(tmp_path / "a.csv", index=False)
    frame[100:].to_parquet(tmp_path / "b.parquet")
    assert itemcf.fit([tmp_path / "a.csv", str(tmp_path / "b.parquet")]).recommend_all() == expected


def test_an_integer_names_a_column_by_its_label(frame, expected):
    numbered = frame.set_axis(range(4), axis=1)[[3, 2, 1, 0]]
    model = itemcf.fit(numbered, user_column=0, item_column=1, rating_column=2, time_column=3)
    assert model.recommend_all() == expected


def test_missing_users_are_refused_or_counted_as_in_a_file(tmp_path):
    path = ROOT / "data/invoices.csv"
    orders = pd.read_csv(path)
    with pytest.raises(ValueError, match=r"data frame, row 6: the user in .*CustomerID.* is empty"):
        itemcf.fit(orders)
    model = itemcf.fit(orders, skip_anonymous=True)
    read = summary_of("train", "-i", path, "-o", tmp_path / "m", "--skip-anonymous")["read"]
    assert model.summary | {"layouts": None} == read | {"layouts": None}
    assert model.recommend(orders.CustomerID[0]) == itemcf.load(tmp_path / "m").recommend(501)


@pytest.mark.parametrize(
    ("column", "value", "kind", "message"),
    [
        ("rating", np.nan, float, "should be a rating, but is empty"),
        ("rating", np.inf, float, 'should be a rating, but holds "inf"'),
        ("rating", "n/a", object, 'should be a rating, but holds "n/a"'),
        ("item", 2.0**60, float, "its digits are lost"),
        ("item", None, "category", "is empty"),
        ("item", None, "Int64", "is empty"),
        ("item", None, "string", "is empty"),
    ],
)
def test_a_bad_value_names_its_row(frame, column, value, kind, message):
    bad = frame.astype({column: kind})
    bad.loc[69_000, column] = value
    with pytest.raises(ValueError, match=f"row 69001: .*{message}"):
        itemcf.fit(bad)
    with pytest.warns(itemcf.DataWarning, match="(?s)skipped 1 bad row.*row 69001"):
        assert itemcf.fit(bad, skip_bad_rows=True).summary["skipped"]["bad"] == 1


@pytest.mark.parametrize(
    ("items", "returned"),
    [
        (["-7", "8"], [8]),
        (["007", "8"], ["8"]),
        ([1, 2**70], [str(2**70)]),
        ([uuid.UUID(int=1), uuid.UUID(int=2)], [str(uuid.UUID(int=2))]),
    ],
)
def test_ids_are_integers_only_if_all_are_plain(items, returned):
    model = itemcf.fit(pd.DataFrame({"user": ["a", "a", "b"], "item": [*items, items[0]]}))
    assert model.recommend("b").items == model.recommend_all()["item"].to_pylist() == returned


def test_a_matrix_sums_its_repeats_and_is_left_alone():
    matrix = sp.csr_array(([1, 2, 1, 4], [0, 0, 0, 1], [0, 2, 4]))
    assert list(itemcf.fit(matrix, similarity="cooccurrence").recommend(0)) == [(1, 3.0)]
    assert matrix.nnz == 4


@pytest.mark.parametrize(
    ("ratings", "error", "message"),
    [
        ("no/such.csv", FileNotFoundError, "no/such.csv"),
        ([], ValueError, "no rows"),
        ([(1, 2, 3)], TypeError, "holds paths"),
        (np.eye(2), TypeError, "not ndarray"),
        (pd.DataFrame({"user": [], "item": []}), ValueError, "no rows"),
        (pd.DataFrame(), ValueError, "needs a user and an item"),
        (pd.DataFrame({"a": [1], "b": [2]}), ValueError, "no column is named as the user"),
        (pa.chunked_array([[1]]), ValueError, "cannot be read"),
    ],
)
def test_what_is_no_input(ratings, error, message):
    with pytest.raises(error, match=message):
        itemcf.fit(ratings)


IDS = [uuid.UUID(int=number) for number in (1, 2, 1)]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (lambda: pl.DataFrame({"item": IDS}), str(IDS[1])),
        (lambda: pa.table({"item": pa.array([i.bytes for i in IDS], pa.uuid())}), str(IDS[1])),
        (lambda: pa.table({"item": pa.array([1, 2, 1]).cast(pa.decimal128(38, 10))}), 2),
    ],
)
def test_typed_ids_are_spelt_as_in_text(table, expected):
    table, users = table(), ["bo", "bo", "ann"]
    if isinstance(table, pl.DataFrame):
        table = table.with_columns(user=pl.Series(users))
    else:
        table = table.append_column("user", pa.array(users))
    assert itemcf.fit(table).recommend("ann").items == [expected]


def test_a_time_in_the_far_future_is_the_newest():
    times = pa.array([253_402_214_400, 1_700_000_000, 1, 1], pa.timestamp("s"))
    rows = {"user": ["ann", "ann", "bo", "bo"], "item": list("aaab"), "rating": [5, 1, 1, 1]}
    model = itemcf.fit(pa.table(rows | {"timestamp": times}), similarity="cooccurrence")
    assert model.recommend("ann").scores == [5]
