"""Getting started: a first settings file, and a check of the whole set-up."""
