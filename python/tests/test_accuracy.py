"""`evaluate` and `tune` give what the commands give."""

import pytest
from conftest import summary_of

import itemcf


def test_evaluating_a_frame_gives_the_commands_figures(frame, csv, tmp_path):
    expected = summary_of("evaluate", "--input", csv, "--similarity=cosine,rp3beta", "-n5")
    page = tmp_path / "report.html"
    found = itemcf.evaluate(frame, similarity=["cosine", "rp3beta"], n=5, report=page)
    assert found["test"]["split"] == "time"
    assert (found["results"], found["test"]) == (expected["results"], expected["test"])
    assert "rp3beta" in page.read_text()


def test_a_test_frame_is_held_apart(frame):
    train, test = frame[:60_000], frame[60_000:]
    found = itemcf.evaluate(train, test, min_test_rating=4)
    liked = test.sort_values("timestamp").drop_duplicates(["user", "item"], keep="last")
    liked = liked[liked.rating >= 4]
    seen = set(zip(train.user, train.item, strict=True))
    repeated = sum(pair in seen for pair in zip(liked.user, liked.item, strict=True))
    assert found["test"]["repeated_pairs"] == repeated > 0
    assert found["test"]["liked_ratings"] == len(liked) - repeated


def test_tuned_options_go_straight_into_fit(frame, csv, tmp_path):
    written = tmp_path / "best.toml"
    found = itemcf.tune(frame, trials=6, boolean=True, output=written, quiet=True)
    expected = summary_of("tune", "-i", csv, "--trials=6", "--boolean", "-o", tmp_path / "b.toml")
    assert [t["ndcg"] for t in found["trials"]] == [t["ndcg"] for t in expected["trials"]]
    info = itemcf.fit(frame, quiet=True, **found["options"]).info
    assert info == itemcf.fit(frame, quiet=True, config=written).info
    assert info["meaning"]["boolean"]
    assert info["settings"]["similarity"] == found["chosen"]["similarity"]


def test_lists_without_a_test_are_refused(frame, csv):
    with pytest.raises(ValueError, match="needs --test"):
        itemcf.evaluate(frame, lists=csv)
