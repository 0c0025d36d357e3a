"""The manual's examples run, and print what it says."""

import doctest

from conftest import ROOT


def test_the_manual(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    # A blank line keeps a closing fence out of the expected output.
    text = (ROOT / "docs/python.md").read_text().replace("```\n", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, "python.md", "docs/python.md", 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert results.attempted > 0
    assert results.failed == 0
