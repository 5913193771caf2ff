"""The words of a name, with the capitals that initials are read in."""

import re

from agent.text.words import words

_COUNTED = "ID SKU URL IP ISBN UUID API KPI SLA MQL PO FTE"
_OTHERS = """
    MRR ARR NRR GRR ACV TCV ARPU ARPA ARPPU LTV CLV CLTV CAC AOV GMV ASP COGS EBIT EBITDA ROI ROAS CAGR DSO MSRP RRP
    VAT GST FX APR DAU WAU MAU NPS CSAT CTR CVR CPC CPM CPA SEO UTM CRM ERP HR PTO SMS SQL CPU GPU OS MTTR B2B B2C
    YTD QTD MTD WTD TTM LTM FY YoY QoQ MoM WoW SaaS UTC GDP EAN UPC IBAN SSN
    USD EUR GBP JPY CHF CAD AUD NZD CNY INR BRL MXN SEK NOK DKK PLN UK EU USA EMEA APAC LATAM
"""
_KNOWN = {
    each.lower(): each for each in (*_OTHERS.split(), *_COUNTED.split(), *(f"{one}s" for one in _COUNTED.split()))
}
_NUMBERED = re.compile(r"q[1-4]|h[12]|fy\d+")
_CAPITALS = re.compile(r"(?<![A-Z])[A-Z]{2,5}(?![A-Za-z])")


def words_with_initials(name: str) -> list[str]:
    """Those of `new_mrr` are "new" and "MRR". Other initials are kept if the name sets them apart: `OTIF_rate`."""
    own = {each.lower(): each for each in _CAPITALS.findall(name)} if name != name.upper() else {}
    pieces = (piece.lower() if piece.lower() in _KNOWN else piece for piece in re.split("[_ ]", name))
    return [
        word.upper() if _NUMBERED.fullmatch(word) else _KNOWN.get(word) or own.get(word, word)
        for word in words(" ".join(pieces))
    ]
