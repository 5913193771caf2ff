"""The company's metrics, and SQL that slices them."""
