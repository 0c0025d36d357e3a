"""Answers equal the command's, and faults are ordinary exceptions."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import ROOT, run, table_of

import itemcf


def pairs(table):
    return list(zip(table.column(1).to_pylist(), table["score"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({"user": 7}, "--user 7"),
        ({"user": np.int32(7), "n": 3, "keep_seen": True}, "--user 7 -n 3 --keep-seen"),
        ({"history": [5, "9"]}, "--history 5,9"),
        ({"history": np.array([5, 9])}, "--history 5,9"),
        ({"history": pd.Series([5, 9])}, "--history 5,9"),
        ({"history": pa.array([5, 9])}, "--history 5,9"),
        ({"user": "7", "history": {5, 9}}, "--user 7 --history 5,9"),
        ({"user": "nobody", "fill": "popular"}, "--user nobody --fill popular"),
    ],
)
def test_one_list(model, model_file, keywords, flags):
    expected = pairs(table_of("recommend", "--model", model_file, *flags.split()))
    assert list(model.recommend(**keywords)) == expected != []


def test_rated_histories_and_filters(example):
    ratings = {101: 5, 102: 3, 103: np.float32(2.5)}
    assert example.recommend(history=ratings) == example.recommend(1)
    assert example.recommend(history=ratings.items()) == example.recommend(1)
    assert example.recommend(1, only=[105, 106], exclude=["106"]).items == [105]
    assert not example.recommend(1, only=[])


def test_what_an_answer_holds(example):
    answer = example.recommend(1, 2, history=[999, "x"], explain=True, fill="popular")
    assert (len(answer), answer[0], answer[1:]) == (2, (104, 33.5), [(106, 18.0)])
    assert (answer.sources, answer.unknown_items) == (["similar", "similar"], [999, "x"])
    assert answer.because[0][0] == (101, pytest.approx(0.597))
    assert pickle.loads(pickle.dumps(answer)) == answer


def test_neighbours(model, model_file):
    similar = ("similar", "--model", model_file, "-n", 4)
    assert list(model.similar(5, 4)) == pairs(table_of(*similar, "--item", 5))
    assert model.similar_all(4) == table_of(*similar)
    assert set(model.similar_all(only_items=[1, 2])["neighbor"].to_pylist()) == {1, 2}


def test_keywords_are_the_commands_options(csv):
    model = itemcf.fit(
        csv,
        similarity="cosine",
        k=np.int64(7),
        neutral_rating=-0.5,
        where=["rating>1", "item<300"],
        columns=("user", "item", "rating", "skip"),
        seed=2**64 - 1,
        max_user_items=20,
        boolean=False,
        threads=None,
    )
    flags = """-s cosine -k 7 --neutral-rating -0.5 --where rating>1 --where item<300
        --columns user,item,rating,skip --seed 18446744073709551615 --max-user-items 20
        -n 30 --scoring average --fill popular --explain"""
    lists = model.recommend_all(30, scoring="average", fill="popular", explain=True)
    assert lists == table_of("--input", csv, *flags.split())


def test_event_weights_and_a_settings_file(tmp_path):
    events = pd.DataFrame({"user": 1, "item": [1, 2], "event": ["view", "buy"]})
    (tmp_path / "best.toml").write_text("neighbors = 3\nseed = 4")
    weights = {"view": 0.5, "buy": 5}
    info = itemcf.fit(events, event_weights=weights, config=tmp_path / "best.toml", seed=5).info
    assert sorted(info["meaning"]["event_weights"].split(",")) == ["buy=5", "view=0.5"]
    assert (info["settings"]["neighbors"], info["settings"]["seed"]) == (3, 5)


def test_filters_are_paths_or_ids(example, tmp_path):
    (tmp_path / "users").write_text("1\n3\n")
    by_path = example.recommend_all(only_users=tmp_path / "users", exclude_pairs=[(1, 104)])
    assert by_path == example.recommend_all(only_users=range(1, 4, 2), exclude_pairs={("1", 104)})
    assert by_path["item"].to_pylist() == [106, 105, 107, 103, 102, 106]
    assert itemcf.fit(ROOT / "data/item.csv", ignore_users=[1]).info["users"] == 4
    with pytest.warns(itemcf.DataWarning, match="none of the 1 lines") as caught:
        example.recommend_all(exclude_items=["x"])
    assert caught[0].filename == __file__


def test_saving_loading_and_pickling(model, model_file, tmp_path):
    path = tmp_path / "model"
    model.save(path)
    assert run("recommend", "--model", path) == run("recommend", "--model", model_file)
    for copy in (itemcf.load(model_file), pickle.loads(pickle.dumps(model))):
        assert copy.recommend_all() == model.recommend_all()
        assert copy.info["settings"] == model.info["settings"]

    model.save(path, no_histories=True)
    assert itemcf.load(path).recommend(history=[5]) == model.recommend(history=[5])
    with pytest.raises(ValueError, match="without histories"):
        itemcf.load(path).recommend(7)

    path.write_text("notes")
    with pytest.raises(FileExistsError):
        model.save(path)
    with pytest.raises(ValueError, match="not an itemcf model"):
        itemcf.load(path)
    model.save(path, overwrite=True)
    with pytest.raises(ValueError, match="cut short"):
        itemcf.Model(path.read_bytes()[:-1])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: m.recommend(99), itemcf.UnknownUserError, "99"),
        (lambda m: m.similar("x"), itemcf.UnknownItemError, "x"),
        (lambda m: m.similar("x"), KeyError, "x"),
        (lambda m: m.recommend(), TypeError, "a user or a history"),
        (lambda m: m.recommend(history="101"), TypeError, "history takes a list"),
        (lambda m: m.recommend(1, exclude="104"), TypeError, "exclude takes a list"),
        (lambda m: m.recommend(1, only=pd.DataFrame({"item": [1]})), TypeError, "not DataFrame"),
        (lambda m: m.recommend(True), TypeError, "not bool"),
        (lambda m: m.recommend(1.5), TypeError, "not float"),
        (lambda m: m.recommend(1, n=-1), ValueError, "at least 1"),
        (lambda m: m.recommend(1, fill="random"), ValueError, "popular"),
        (lambda m: m.recommend(history={101: np.nan}), ValueError, "NaN"),
        (lambda m: m.recommend_all(only_items=["x"]), ValueError, "matches nothing"),
        (lambda m: m.recommend_all(only_pairs=[1, 2]), TypeError, "holds pairs"),
        (lambda m: m.similar_all(only_users=[1]), ValueError, "no keyword"),
        (lambda m: m.recommend_all(memory="1M"), MemoryError, "too small"),
    ],
)
def test_bad_queries(example, call, error, message):
    with pytest.raises(error, match=message):
        call(example)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"neighbours": 5}, "(?s)no keyword .neighbours.*neighbors"),
        ({"neighbors": 0}, "invalid value '0'"),
        ({"neighbors": True}, "cannot be this boolean"),
        ({"boolean": "yes"}, "True or False"),
        ({"similarity": "nearest"}, "possible values"),
        ({"similarity": "cosine", "shrink": 1}, "balanced"),
        ({"min_rows": 10**6}, "fewer than"),
        ({"summary": "x.json"}, "only for the command"),
    ],
)
def test_bad_keywords(frame, keywords, message):
    with pytest.raises(ValueError, match=message):
        itemcf.fit(frame, **keywords)
