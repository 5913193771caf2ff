"""Migrations and changes of role under real workers on PostgreSQL, as askers and the operator see them."""

from click.testing import CliRunner

from bot.cli.main import askrow
from bot.demo.slack.reading import text_of

RULES = """
[roles.finance]
members = ["{finance}"]

[roles.everyone]
hide = ["employees.{salary}"]
rows = {{ {deals} = "region = 'EU'" }}
contact = "#data-help"
"""


def test_rules_stay_closed_through_a_migration_a_new_machine_and_a_lost_role(start_stack, postgresql_database):
    postgresql_database.execute(
        "CREATE TABLE employees AS SELECT 1 AS id, 'Red' AS team, 917 AS salary",
        "CREATE TABLE deals AS SELECT * FROM (VALUES ('EU', 'ours'), ('US', 'theirs')) rows (region, title)",
    )
    config = RULES.format(finance="ana@example.com", salary="salary", deals="deals")
    stack = start_stack(postgresql_database.url, config=config, concurrency=1)
    slack = stack.slack
    ana, ben = slack.add_user("Ana", email="ana@example.com"), slack.add_user("Ben", email="ben@example.com")

    def reply_to(sql, user=ben):
        asked = slack.say(f"sql {sql}", user=user, channel=slack.direct(user))
        stack.wait_until_idle()
        return asked, slack.messages(slack.direct(user))[-1]

    def told(sql):
        return text_of(reply_to(sql)[1])

    def command(*arguments, home="operator"):
        stack.model.say("ok")
        return CliRunner().invoke(askrow, arguments, env=stack.env | {"ASKROW_HOME": str(stack.folder / home)})

    def restart(home):
        stack.kill(stack.workers[0])
        stack.env["ASKROW_HOME"] = str(stack.folder / home)
        stack.start_worker()

    def files():
        return [message for message in slack.messages(slack.direct(ana)) if "files" in message]

    _, salaries = reply_to("SELECT team, salary FROM employees UNION ALL SELECT 'Blue', 2", ana)
    slack.press(salaries, "CSV", user=ana)
    stack.wait_until_idle()
    assert len(files()) == 1

    # One transaction, or the worker, which watches the schema, would at times read a half of it.
    postgresql_database.execute(
        "BEGIN",
        "ALTER TABLE employees RENAME salary TO pay",
        "ALTER TABLE deals RENAME TO sales",
        "CREATE VIEW deals AS SELECT * FROM sales",
        "COMMIT",
    )
    for machine in ("running", "new"):
        if machine == "new":
            restart("empty")
        everything = told("SELECT * FROM employees")
        assert "Red" in everything and "917" not in everything
        assert "The table sales is closed" in told("SELECT title FROM sales")
        titles = told("SELECT title FROM deals")
        assert "ours" in titles and "theirs" not in titles
        assert stack.metric("askrow_broken_rules", setting="roles.everyone.hide", cause="no_match") == 1
        assert stack.metric("askrow_broken_rules", setting="roles.everyone.rows", cause="renamed") == 1
    events = [line for line in stack.logs() if line["event"] == "rule_broken"]
    assert {(line["rule"], *line["closed"]) for line in events} == {
        ("employees.salary", "employees.pay"),
        ("deals", "sales"),
    }

    doctor = command("doctor")
    assert doctor.exit_code == 1
    assert "closed employees.pay for the role everyone" in " ".join(doctor.stdout.split())
    assert "askrow doctor --accept deals" in " ".join(doctor.stdout.split())
    assert "Nothing was accepted" in command("doctor", "--accept", "employees.salary").stdout
    assert "is closed until" in command("sql", "SELECT pay FROM employees", home="laptop").output

    postgresql_database.execute("ALTER TABLE employees RENAME pay TO salary")
    (stack.folder / "askrow.toml").write_text(RULES.format(finance="cy@example.com", salary="salary", deals="sales"))
    restart("empty")
    assert "ours" in told("SELECT title FROM sales")
    assert stack.metric("askrow_broken_rules") == 0
    assert "Every rule names a real" in " ".join(command("doctor").stdout.split())
    stack.client.delete(*stack.client.keys("askrow:pressed:*"))  # However soon it comes, this is no double click.
    for button in ("CSV", "Chart", "SQL"):
        slack.press(salaries, button, user=ana)
    stack.wait_until_idle()
    said = [text_of(message) for message in (*slack.messages(slack.direct(ana)), *slack.ephemerals(ana))]
    assert len(files()) == 1 and sum("employees.salary is restricted" in text for text in said) == 3
