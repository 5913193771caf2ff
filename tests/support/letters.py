"""An embedder that counts letters, for tests that need no model."""

import numpy as np


class Letters:
    def embed(self, texts):
        return np.array([[text.lower().count(letter) + 0.01 for letter in "abcdefgilnos"] for text in texts])
