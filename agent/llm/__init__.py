"""Chat and embedding models, and the choice between them."""
