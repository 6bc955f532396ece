"""Seeded, skewed events as CSV files."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

START_SECONDS = 1_600_000_000
Column: TypeAlias = NDArray[np.int64] | NDArray[np.float64]


def _write(path: Path, header: str, columns: list[Column]) -> None:
    row = ",".join(["{}"] * len(columns)) + "\n"
    with path.open("w") as file:
        file.write(header + "\n")
        file.writelines(map(row.format, *(column.tolist() for column in columns)))


def _skewed(chance: np.random.Generator, bound: int, count: int) -> NDArray[np.int64]:
    """Few are drawn often and many rarely, as with real users and items."""
    return (bound * chance.random(count) ** 3).astype(np.int64)


def write_ratings(path: Path, count: int, users: int, items: int, each_user_once: bool = False) -> None:
    chance = np.random.default_rng(1)
    user = np.arange(count) % users if each_user_once else _skewed(chance, users, count)
    item = _skewed(chance, items, count)
    score = (
        3.5
        + chance.normal(0, 0.4, users)[user]
        + chance.normal(0, 0.5, items)[item]
        + chance.normal(0, 0.6, count)
    )
    for _ in range(4):
        score += chance.normal(0, 0.5, users)[user] * chance.normal(0, 0.5, items)[item]
    _write(
        path,
        "user,item,rating,ts",
        [user, item, np.clip(np.round(2 * score) / 2, 0.5, 5), START_SECONDS + 10 * np.arange(count)],
    )


def write_traffic(path: Path, count: int, series_count: int) -> None:
    chance = np.random.default_rng(2)
    hour, series = np.divmod(np.arange(count), series_count)
    day = 1 + 0.6 * np.sin((hour + chance.integers(24, size=series_count)[series]) * np.pi / 12)
    week = np.where(hour // 24 % 7 < 5, 1, 0.7)
    level = 10 ** chance.uniform(1.5, 4, series_count)[series] * day * week * chance.lognormal(0, 0.05, count)
    _write(path, "series,value,ts", [series, chance.poisson(level), START_SECONDS + 3600 * hour])


def write_plays(path: Path, count: int, songs: int) -> None:
    """Sessions of twenty plays, each wandering among neighbouring songs."""
    chance = np.random.default_rng(3)
    sessions = count // 20
    song = (
        _skewed(chance, songs, sessions)[:, None] + chance.integers(-3, 9, (sessions, 20)).cumsum(1)
    ) % songs
    user = _skewed(chance, max(sessions // 5, 1), sessions).repeat(20)
    _write(path, "user,item,ts", [user, song.ravel(), START_SECONDS + np.arange(20 * sessions)])
