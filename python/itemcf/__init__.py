"""Item-based collaborative filtering: from a log of ratings to a ranked list for every user.

    model = itemcf.fit("ratings.csv", similarity="cosine")
    model.recommend(1, n=10)

Keywords are the options of the `itemcf` command, with `_` for `-`.
"""

from ._native import (
    DataWarning,
    Model,
    Recommendations,
    UnknownItemError,
    UnknownUserError,
    __version__,
    evaluate,
    fit,
    load,
    tune,
)

__all__ = [
    "DataWarning",
    "Model",
    "Recommendations",
    "UnknownItemError",
    "UnknownUserError",
    "__version__",
    "evaluate",
    "fit",
    "load",
    "tune",
]
