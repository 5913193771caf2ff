"""The usual ways to find a misspelled value. Each gives the five nearest, and folds case, accents and punctuation."""

import sqlite3

import numpy as np

from agent.text.keys import keys


def trigram_search(values):
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE VIRTUAL TABLE grams USING fts5(text)")
    connection.executemany("INSERT INTO grams (rowid, text) VALUES (?, ?)", enumerate(map(_trigrams, values)))

    def search(text):
        match = " OR ".join(f'"{gram}"' for gram in _trigrams(text).split())
        rows = connection.execute("SELECT rowid FROM grams WHERE grams MATCH ? ORDER BY rank LIMIT 5", (match,))
        return [values[at] for (at,) in rows]

    return search


def vector_search(values, embedder):
    vectors = embedder.embed([" ".join(keys(value)) for value in values])

    def search(text):
        return [values[at] for at in np.argsort(-(vectors @ embedder.embed([" ".join(keys(text))])[0]))[:5]]

    return search


def _trigrams(text):
    padded = f"0{'0'.join(keys(text))}0"
    return " ".join(padded[at : at + 3] for at in range(len(padded) - 2))
