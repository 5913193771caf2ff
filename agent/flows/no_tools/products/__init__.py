"""Reading a request for products with no model."""
