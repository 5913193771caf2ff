import operator
from contextlib import closing
from datetime import date
from random import Random

from agent.config.settings import AgentSettings
from agent.database.rights import UNRESTRICTED
from agent.flows.products.hits import find_hits
from agent.flows.resources import Resources

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "!=": operator.ne}
BRANDS = ["O'Neill", "Acme", "Zenith OR Nadir"]
TAGS = ["S", "XS", "50%", "500", "a_b", "axb"]


def test_exactly_the_rows_that_meet_random_filters_return(any_database, tmp_path):
    chance = Random(7)
    rows = [
        {
            "sku": f"k'{number}",
            "price": chance.randrange(10),
            "weight": chance.randrange(15),
            "brand": chance.choice(BRANDS),
            "tags": chance.sample(TAGS, chance.randint(1, 3)),
            "vegan": chance.random() < 0.5,
            "added": date(2024, 1, chance.randint(1, 5)),
        }
        for number in range(40)
    ]

    def quoted(text):
        return "'" + text.replace("'", "''") + "'"

    values = ", ".join(
        f"({quoted(row['sku'])}, 'Lamp', {row['price']}, '{row['weight']}', {quoted(row['brand'])}, "
        f"'{'; '.join(row['tags'])}', {row['vegan']}, '{row['added']} 12:00:00')"
        for row in rows
    )
    any_database.execute(
        "CREATE TABLE lamps (sku VARCHAR(9) PRIMARY KEY, title TEXT, price DECIMAL(6, 2), weight TEXT, brand TEXT, "
        "tags TEXT, vegan BOOLEAN, added TIMESTAMP)",
        f"INSERT INTO lamps VALUES {values}",
    )

    def any_filter():
        field = chance.choice(["price", "weight", "brand", "tags", "vegan", "added"])
        if field in ("brand", "tags"):
            op, wanted = chance.choice(["=", "!="]), chance.sample(BRANDS if field == "brand" else TAGS, 2)
            held = (lambda row: row["tags"]) if field == "tags" else (lambda row: [row["brand"]])
            return f"{field}{op}{'|'.join(wanted)}", lambda row: bool(set(held(row)) & set(wanted)) == (op == "=")
        op, value = chance.choice(["=", "!="] if field == "vegan" else list(ORDERS)), chance.choice(rows)[field]
        return f"{field} {op} {value}", lambda row: ORDERS[op](row[field], value)

    settings = {
        "home": tmp_path,
        "embeddings": "none",
        "databases": {"db": {"url": any_database.url}},
        "catalogues": {"lamps": {"table": "lamps", "text": ["title"]}},
    }
    with closing(Resources(AgentSettings.model_validate(settings))) as resources:
        for _ in range(25):
            where, tests = zip(*(any_filter() for _ in range(chance.randint(1, 3))), strict=True)
            hits, _ = find_hits(resources, "lamps", chance.choice(["lamp", ""]), where, UNRESTRICTED, None, 50)
            expected = {row["sku"] for row in rows if all(test(row) for test in tests)}
            assert {hit.row["sku"] for hit in hits} == expected, where
