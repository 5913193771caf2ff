"""The index of names: which columns it holds, how it is built, and how it is searched."""
