import sqlite3
from contextlib import closing

import pytest

STORE = """
CREATE TABLE products (
    id INTEGER PRIMARY KEY, title TEXT, description TEXT, buying_notes TEXT, category TEXT, gender TEXT, colour TEXT,
    sizes TEXT, heel_height_in REAL, price REAL, stock INTEGER, cost REAL, designer_email TEXT, image TEXT
);
CREATE TABLE orders (order_id INTEGER PRIMARY KEY, product_id INTEGER REFERENCES products, quantity INTEGER);
INSERT INTO products VALUES
    (1, 'Gala Pump', 'Pointed heels for evenings.', 'zanzibar mill', 'Heels', 'F', 'Red', '37; 38', 3.5, 120, 4, 50,
     'odile@example.com', 'gala pump.png'),
    (2, 'Kitten Pump', 'Low heels for the office.', NULL, 'Heels', 'F', 'Black', '38; 39', 2, 80, 0, 30, NULL, '2.png'),
    (3, 'Block Pump', 'Steady heels.', NULL, 'Heels', 'F', 'Black', '39', 2.5, 95, 7, 41, NULL, '3.png'),
    (4, 'Cuban Boot', 'Leather boots with heels.', NULL, 'Boots', 'M', 'Brown', '43', 2.25, 150, 2, 70, NULL, NULL),
    (5, 'Mystery Mule', 'Heels, not yet measured.', NULL, 'Heels', 'F', 'Blue', '38', '', 70, 1, 20, NULL, NULL),
    (6, 'Feather Tee', '<p>A light shirt for running &amp; sport.</p>', NULL, 'Shirts', 'M', 'Blue', 'XS; XL', NULL, 25,
     9, 8, NULL, NULL),
    (7, 'Breeze Jacket', 'A light shell for running in rain.', NULL, 'Jackets', 'F', 'Blue', 'S; M', NULL, 59.99, 3, 22,
     NULL, NULL),
    (8, 'Storm Jacket', 'A warm shell for running in rain.', NULL, 'Jackets', 'M', 'Black', 'M; L', NULL, 60, 5, 29,
     NULL, NULL);
INSERT INTO orders VALUES (1, 1, 2), (2, 7, 1);
"""


@pytest.fixture
def store_file(tmp_path):
    path = tmp_path / "store.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(STORE)
    return path


@pytest.fixture
def browse(converse, store_file):
    """Starts a thread about a small shoe store. `catalogue` adds to its catalogue's settings."""

    def start(catalogue=None, **settings):
        products = {"table": "products", "text": ["title", "description"], "image": "image", **(catalogue or {})}
        return converse(**{"url": f"sqlite:///{store_file}", "catalogues": {"products": products}} | settings)

    return start
