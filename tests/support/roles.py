"""A role, a database, a copy with only that role's data, and random queries to put to both."""

import random

from agent.database.rights import Rights

ROLE = Rights(
    role="sales",
    email="ana@example.com",
    hide=("staff.pay", "reviews"),
    rows=(("staff", "dept IN (SELECT dept FROM depts WHERE head = :asker_email)"), ("deals", "size < 6 -- small")),
    contact="#data-help",
)
SCHEMA = [
    "CREATE TABLE depts (dept INTEGER PRIMARY KEY, head VARCHAR(30))",
    "CREATE TABLE staff (id INTEGER PRIMARY KEY, pay INTEGER, name VARCHAR(30), dept INTEGER, api_key VARCHAR(9))",
    "CREATE TABLE deals (deal INTEGER PRIMARY KEY, id INTEGER, size INTEGER, pay INTEGER)",
    "CREATE TABLE reviews (id INTEGER, mark INTEGER)",
    "INSERT INTO depts VALUES (1, 'ana@example.com'), (2, 'bo@example.com'), (3, 'ana@example.com'), (4, '')",
    "INSERT INTO staff VALUES " + ", ".join(f"({n}, {n % 3}, '{n}', {n % 4 + 1}, 'key')" for n in range(8)),
    "UPDATE staff SET name = 'classified' WHERE dept = 2",
    "INSERT INTO deals VALUES " + ", ".join(f"({n}, {n * 3 % 9}, {n * 5 % 9}, {n % 3})" for n in range(12)),
    "INSERT INTO reviews VALUES (1, 5)",
]
VIEWS = [
    "CREATE VIEW totals (id, size) AS SELECT s.id, count(deal) FROM staff s LEFT JOIN deals d ON d.id = s.id "
    "GROUP BY s.id",
    "CREATE VIEW busy AS SELECT id, size FROM totals WHERE size > 0",
]
ONLY_THE_ROLES_DATA = [
    "DELETE FROM staff WHERE dept NOT IN (1, 3)",
    "DELETE FROM deals WHERE size >= 6",
    "ALTER TABLE staff DROP COLUMN pay",
    "ALTER TABLE staff DROP COLUMN api_key",
    "DROP TABLE reviews",
]


class Queries:
    """Random queries over whole numbers, which sometimes name what is hidden."""

    def __init__(self, seed, engine):
        self.random = random.Random(seed)
        self.engine = engine
        self.count = 0

    def alias(self):
        self.count += 1
        return f"t{self.count}"

    def source(self, tables, depth):
        alias = self.alias()
        if depth and self.random.random() < 0.25:
            return f"({self.pair(tables, depth - 1)}) {alias}", alias, ["id", "size"]
        if self.engine == "duckdb" and self.random.random() < 0.4:
            return f"({self.reshaped()}) {alias}", alias, ["id", "size"]
        name = "reviews" if self.random.random() < 0.01 else self.random.choice(list(tables))
        return f"{self.random.choice([name, name, name.upper()])} {alias}", alias, tables.get(name, ["id"])

    def reshaped(self):
        """In the forms that reach columns without naming them. A pivot groups by all that it does not use."""
        forms = [
            "SELECT one AS id, three AS size FROM staff PIVOT (count(id) FOR dept IN (1 AS one, 3 AS three))",
            "SELECT count(*) AS id, max(x) AS size FROM deals PIVOT (sum(deal) FOR id IN (0 AS x))",
            "SELECT n AS id, length(kind) AS size FROM staff UNPIVOT (n FOR kind IN (id, dept))",
            "SELECT * EXCLUDE (name) RENAME (dept AS size) FROM staff",
            "SELECT * EXCLUDE (deal, pay) REPLACE (size + pay AS size) FROM deals",
            "SELECT r.id, length(CAST(r AS TEXT)) AS size FROM (SELECT s AS r FROM staff s)",
            "SELECT id, dept AS size FROM (SELECT r.* FROM (SELECT s AS r FROM staff s))",
            "SELECT e.id, e.dept AS size FROM (SELECT list(s) AS every FROM staff s), unnest(every) u (e)",
            "SELECT id, list_transform([2], lambda x: x * dept)[1] AS size FROM staff TABLESAMPLE (100 PERCENT)",
        ]
        return self.random.choice(forms)

    def column(self, sources):
        _, alias, columns = self.random.choice(sources)
        name = "pay" if self.random.random() < 0.03 else self.random.choice(columns)
        return name if self.random.random() < 0.15 else f"{alias}.{name}"

    def body(self, tables, depth, outer=()):
        pick = self.random.choice
        sources = [self.source(tables, depth) for _ in range(pick([1, 1, 2]))]
        sql = f"FROM {sources[0][0]}"
        if len(sources) == 2:
            join = pick(["JOIN", "LEFT JOIN", "RIGHT JOIN"])
            on = f"ON {self.column(sources[:1])} = {self.column(sources[1:])}"
            other = sources[1][0]
            sql += pick(
                [f" {join} {other} {on}", f" {join} {other} USING (id)", f" NATURAL JOIN {other}", f", {other}"]
            )
        seen = [*sources, *outer]
        tests = ["", f" WHERE {self.column(seen)} {pick('<>=')} {pick([self.column(seen), 2])} OR 1 = {pick('001')}"]
        if depth:
            inner, its = self.body(tables, depth - 1, seen)
            tests.append(f" WHERE {self.column(seen)} IN (SELECT {self.column(its)} {inner})")
            tests.append(f" WHERE {pick(['', 'NOT'])} EXISTS (SELECT * {inner})")
        return sql + pick(tests), sources

    def pair(self, tables, depth):
        body, sources = self.body(tables, depth)
        first = self.column(sources)
        if self.random.random() < 0.3:
            return f"SELECT {first} AS id, count(*) AS size {body} GROUP BY 1"
        return f"SELECT {first} AS id, {self.column(sources)} AS size {body}"

    def query(self):
        pick = self.random.choice
        tables = {"staff": ["id", "dept"], "deals": ["id", "size", "pay"], "totals": ["id", "size"], "busy": ["id"]}
        start = ""
        if self.random.random() < 0.3:
            # A CTE may take the name of a hidden table, of a filtered one, or of one that a filter reads.
            name = pick(["extra", "reviews", "depts", "deals"])
            start = f"WITH {name} AS ({self.pair({'staff': tables['staff']}, 1)}) "
            tables[name] = ["id", "size"]
        body, sources = self.body(tables, 2)
        alias = sources[0][1]
        shapes = [
            f"SELECT * {body}",
            f"SELECT {alias}.* {body}",
            f"SELECT count(*), max({self.column(sources)}) {body}",
            f"SELECT rank() OVER (ORDER BY {self.column(sources)}), (SELECT count(*) FROM staff) {body}",
            f"{self.pair(tables, 1)} {pick(['UNION', 'UNION ALL', 'EXCEPT', 'INTERSECT'])} {self.pair(tables, 1)}",
        ]
        if self.engine in ("postgresql", "duckdb"):
            shapes += [f"SELECT to_json({alias}) {body}", f"SELECT CAST({alias} AS TEXT) {body}"]
        return start + pick(shapes)
