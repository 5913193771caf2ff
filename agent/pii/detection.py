"""Tells a personal column by its name, its table, its type and a sample of its values."""

import ipaddress
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from agent.database.schema import Column, Table
from agent.pii.patterns import find_patterns, is_card_number
from agent.text.lexicon import is_given_name
from agent.text.words import words

_PEOPLE = (
    "person|people|employee|emp|staff|worker|user|member|customer|cust|client|contact|patient|student|teacher|"
    "instructor|professor|doctor|physician|nurse|manager|supervisor|owner|author|reviewer|buyer|seller|rep|"
    "representative|salesperson|agent|driver|passenger|guest|tenant|applicant|candidate|recipient|sender|holder|"
    "cardholder|subscriber|donor|volunteer|player|actor|director|composer|spouse|parent|guardian|child|children|"
    "assignee|approver|requester|attendee|visitor|lead|beneficiary|payee|resident|participant"
)
_ROLES = _PEOPLE.replace("|parent", "").replace("|child|children", "")


def _any_of(pattern: str) -> re.Pattern[str]:
    """Matches whole words of a name that is spelled with spaces. A space in `pattern` is optional: `firstname`."""
    return re.compile(rf"\b(?:{pattern.replace(' ', ' ?')})s?\b")


_BY_NAME = {
    "email": _any_of("e mail(?: address)?|mail$|courriel|correo"),
    "phone": _any_of(
        "(?:tele|cell|home|work)?phone(?: number)?|mob(?:ile)?(?: n(?:o|umber))?$|cell$|tel|fax|telefono?|msisdn"
    ),
    "name": _any_of(
        "(?:first|last|middle|given|family|maiden|sur|fore|nick|f|l|s) (?:name|nm)|middle initial|"
        f"(?:{_ROLES}|billing|shipping|ship(?: to)?|bill to|kin)(?: full)? name|"
        "vorname|nachname|prenom|apellido|cognome|sobrenome"
    ),
    "login": _any_of("user name|login(?: id| name)?$|screen name|ip addr(?:ess)?|ip$|mac address|imei"),
    "address": _any_of(
        "address(?:es)?|address line|addr|street|post(?:al)? code|zip(?: code)?$|house number|"
        "strasse|plz|direccion|adresse"
    ),
    "birth": _any_of("birth(?: date| day| year| place)?|dob|born|geburtsdatum|nacimiento|naissance"),
    "identity": _any_of(
        "ssn|social security|social insurance|national (?:id|insurance|identity)|passport|tax (?:payer )?(?:id|number)|"
        "drivers? licen[cs]e|licen[cs]e (?:number|no|plate)|nino|ni number|nhs number|aadhaa?r|cpf|dni|bsn|mrn|"
        "(?:identity|government|personal) (?:id|number)|id number|medical record"
    ),
    "card": _any_of("(?:card|cc) (?:number|num|no)|credit card|debit card|cvv|cvc|card exp(?:iry|iration)?"),
    "account": _any_of("iban|(?:account|acct|routing) (?:number|num|no)|bank (?:account|acct)|sort code"),
    "pay": _any_of(
        "salary|salaries|sal|wage|bonus|bonuses|commission|compensation|remuneration|severance|pay$|pay rate|"
        "pay amount|hourly rate|(?:annual|yearly|monthly|household) income|gehalt|salario|salaire"
    ),
    "trait": _any_of(
        "gender|sex|marital(?: status)?|ethnicity|religion|disability|diagnosis|diagnoses|allergy|allergies|"
        "medication|blood (?:type|group)|sick|sexual orientation"
    ),
    "text": _any_of("resume$|cv$|biography|bio$|contact (?:info|details)|(?:note|comment|remark|feedback)s?$"),
}
_IN_TABLES_OF_PEOPLE = {
    "name": _any_of("(?:^|full |display |legal |preferred )name$|^first$|^last$|^nom$|^nombre$"),
    "birth": _any_of("^age$"),
    "pay": _any_of("income|earnings|^comm$"),
    "picture": _any_of("photo|picture|avatar|portrait|signature"),
    "trait": _any_of("race|nationality|citizenship"),
    "address": _any_of("lat|latitude|lng|lon|longitude"),
}
_IN_OTHER_TABLES = (
    (_any_of("pay|payroll|payslip|salary|salaries|wage|compensation"), _any_of("rate$|amount|gross|net|total"), "pay"),
    (_any_of("card"), _any_of("^number$|^pan$|exp|expiry|expiration|expires"), "card"),
    (_any_of("address|addresses"), _any_of("line|lat|latitude|lng|lon|longitude|spatial|geo|coordinate"), "address"),
    (_any_of("phone"), _any_of("^number$"), "phone"),
)
_TABLE_OF_PEOPLE = re.compile(rf"\b(?:{_PEOPLE})s?(?: (?:profile|detail|info|list|master|data|dim)s?)?$")
_A_PERSON = _any_of(_PEOPLE)
_OWN_TO_A_PERSON = _any_of("^(?:first|last|given|family|sur|full) name|birth(?: date| day)?|dob|biography|bio$|ssn")
_ABOUT_A_PERSON = _any_of(
    "person|people|employee|staff|user|member|customer|cust|client|patient|student|passenger|guest|buyer|shopper|"
    "respondent|participant|applicant|visitor|order|sale$|purchase|transaction|invoice|booking|review$|survey|response|"
    "^age$|^e mail|^phone"
)
_TRAIT_OF_GOODS = _any_of("gender|sex|allergy|allergies")
_TABLE_OF_GOODS = _any_of(
    "(?:product|item|article|sku|variant|catalog(?:ue)?|inventory|merchandise|shoe|footwear|apparel|clothing|garment|"
    "menu|dish|dishes|recipe)(?=s?(?: (?:detail|info|list|master|data|dim|category|categories)s?)?$)"
)
_COLUMN_OF_GOODS = _any_of("price|msrp|sku|stock|brand|material|^colou?r|^size|heel|barcode|ean|upc")
_FULL_NAME = _any_of("^full name$")
_HOLDS_A_PERSON = re.compile(rf"\b(?:(?:{_ROLES})s?|by|assigned to)$")
_ABOUT_THE_VALUE = re.compile(
    r"^(?:is|has|min|max|minimum|maximum|num|n)\b|"
    r"\b(?:type|kind|flag|count|verified|confirmed|enabled|promotion|opt (?:in|out)|consent|frequency|currency|band|"
    r"grade|format|template|campaign|subject|city|state|province|region|country|at|id|key|sent|opened)$"
)
_NAMES_AN_ID = re.compile(r"\b(?:login|national|tax|taxpayer|government|personal|passport|email) id$")
_NUMBERS = ("integer", "decimal", "float")
_MOMENTS = ("date", "timestamp", "time")
_PERSON = re.compile(r"([^\W\d_]{2,})(?: [^\W\d_][\w.'’-]*){1,3}")


@lru_cache(maxsize=20_000)
def _spelled(name: str) -> str:
    return " ".join(filter(None, (word.rstrip("0123456789") for word in words(name))))


@lru_cache(maxsize=20_000)
def kind_by_name(name: str) -> str | None:
    """What a name says with nothing else to go by."""
    spelled = _spelled(name)
    if _ABOUT_THE_VALUE.search(spelled) and not _NAMES_AN_ID.search(spelled):
        return None
    if _BY_NAME["login"].search(spelled):
        return "login"
    return next((kind for kind, pattern in _BY_NAME.items() if pattern.search(spelled)), None)


def kind_by_schema(table: Table, column: Column, is_catalogue: bool = False) -> str | None:
    """What a column's name says, given its table and its type."""
    kind = kind_by_name(column.name) or _kind_in_table(table, _spelled(column.name))
    if kind == "trait" and _describes_a_thing(table, _spelled(column.name), is_catalogue):
        return None
    if column.kind == "boolean" and kind != "trait":
        return None
    if column.kind in _MOMENTS and kind not in ("birth", "card"):
        return None
    if column.kind in _NUMBERS and kind in ("name", "email", "login", "text", "picture"):
        return None
    return kind


def _describes_a_thing(table: Table, column: str, is_catalogue: bool) -> bool:
    """A shoe's gender says whom it is for. Where rows may be people, or be about one each, a trait stays personal."""
    name, columns = _spelled(table.id.name), [_spelled(each.name) for each in table.columns]
    if _TABLE_OF_PEOPLE.search(name) or _A_PERSON.search(column) or any(map(_OWN_TO_A_PERSON.search, columns)):
        return False
    if is_catalogue:
        return True
    if not _TRAIT_OF_GOODS.search(column) or any(map(_ABOUT_A_PERSON.search, (name, *columns))):
        return False
    signs = {found[0] for each in columns if (found := _COLUMN_OF_GOODS.search(each))}
    return bool(_TABLE_OF_GOODS.search(name)) or len(signs) > 1


def _kind_in_table(table: Table, column: str) -> str | None:
    if _ABOUT_THE_VALUE.search(column):
        return None
    name = _spelled(table.id.name)
    if _TABLE_OF_PEOPLE.search(name) or _has_the_columns_of_people(table):
        for kind, pattern in _IN_TABLES_OF_PEOPLE.items():
            if pattern.search(column):
                return kind
    for tables, columns, kind in _IN_OTHER_TABLES:
        if tables.search(name) and columns.search(column):
            return kind
    return None


def _has_the_columns_of_people(table: Table) -> bool:
    """No list has every word for people. A country has a full name too, but no way to be reached."""
    columns = [_spelled(each.name) for each in table.columns]
    can_be_reached = any(_BY_NAME[kind].search(each) for kind in ("email", "phone") for each in columns)
    return any(map(_BY_NAME["birth"].search, columns)) or (can_be_reached and any(map(_FULL_NAME.search, columns)))


def kind_by_values(column: Column, values: Sequence[str]) -> str | None:
    """What a sample of a column's distinct, non-empty values says."""
    if not values:
        return None
    shapes = Counter(kind for value in values for kind in _shapes(value))
    for kind, count in shapes.most_common():
        # One e-mail address is proof. Other shapes turn up by chance among codes.
        if count >= len(values) / 2:
            return kind
        if kind == "email" or (count >= len(values) / 20 and kind in ("phone", "identity", "account")):
            return "text"
    full = sum(bool((found := _PERSON.match(value)) and is_given_name(found[1].casefold())) for value in values)
    # Among all given names there is an Ok and a Na, but OK and NA are codes.
    lone = sum(is_given_name(value.casefold()) and not (value.isupper() and len(value) < 3) for value in values)
    if _HOLDS_A_PERSON.search(_spelled(column.name)):
        wordy = sum(bool(_PERSON.fullmatch(value)) for value in values)
        return "name" if full + lone >= len(values) / 10 or wordy >= len(values) / 2 else None
    # The list of given names is American, so where the column's name agrees, a few of them are enough.
    share = 0.1 if _FULL_NAME.search(_spelled(column.name)) else 0.4
    return "name" if len(values) >= 3 and max(full, lone) >= len(values) * share else None


def _shapes(value: str) -> set[str]:
    if is_card_number(value):
        return {"card"}
    try:
        ipaddress.ip_address(value)
    except ValueError:
        return {span.kind for span in find_patterns(value)} - {"number"}
    return {"login"}
