"""The binary under test, which the variable ITEMCF names."""

import os
from pathlib import Path

import pytest


@pytest.fixture
def binary():
    if "ITEMCF" not in os.environ:
        pytest.fail("set ITEMCF to the binary, such as target/debug/itemcf")
    return Path(os.environ["ITEMCF"]).resolve(strict=True)
