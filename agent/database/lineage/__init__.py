"""Where tables and columns come from, and what uses them."""
