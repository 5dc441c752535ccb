"""Telling a date that was typed as text from an ordinary label."""

import re

# English, German, French, Spanish, Portuguese, Italian and Dutch.
_MONTH_NAMES = """
    january february march april may june july august september october november december
    januar jänner februar märz mrz mai juni juli oktober dezember
    janvier février mars avril juin juillet août septembre octobre novembre décembre
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
    januari februari maart mrt mei augustus
"""


def _spellings(names: list[str]) -> set[str]:
    return {name[:length] for name in names for length in (3, 4, 5, None)}


_PARTS = {
    "day": r"(0?[1-9]|[12]\d|3[01]) (st|nd|rd|th|er|º)?",
    "month": r"(0?[1-9]|1[0-2])",
    "name": f"({'|'.join(sorted(_spellings(_MONTH_NAMES.split())))})",
    "english": f"({'|'.join(sorted(_spellings(_MONTH_NAMES.split()[:12])))})",
    "year": r"(1[89]|2[01])\d\d",
    "yy": r"((1[89]|2[01])|')?\d\d",
    "by": r"(\s?[-/._]\s?)",
    "gap": r"([-/.,\s]{0,3} | \s(de|of)\s)",
}
# Perhaps Excel's apostrophe, a weekday or a time; the date; perhaps a time, zone or weekday.
_DATE = re.compile(
    r"""'? ( [^\W\d_]{{2,10}} (-feira)? \.?, \s | (mon|tue|wed|thu|fri|sat|sun)[a-z]* \.? \s
    | \d\d? (:\d\d)+ (\s?[ap]m)? ,? \s )?
    ( {day} {by} {month} {by} {yy} | {month} {by} {day} {by} {yy} | {yy} {by} {month} {by} {day}
    | {day} \s {month} \s {year} | {year} \s {month} \s {day} | {year} \d{{4}} (?=[T\s]\d)
    | {year} [-/_M] (0[1-9]|1[0-2]) | {month} [-/] {year}
    | (?=\d\d/\d\d) ({day} / {month} | {month} / {day})
    | {day} {gap} {name} {gap} {yy} | {name} ({gap} {day})? {gap} {year}
    | {year} {gap} {name} ({gap} {day})?
    # With less than that, other languages' abbreviations are common labels: "Set 1", "Gen 2".
    | {day} {gap} {english} | {english} ({gap} {day})? {gap} ({day} | {yy})
    | {year} \s?[年년]\s? {month} \s?[月월] (\s? {day} \s?[日일])? )
    \.? ( (T | [,:_]?\s*(at\s)?) (\d\d?[:.h]\d\d | \d{{4,6}}Z?$ | \d\d?\s?[ap]m) .*
    | \s? (Z | UTC | GMT | \( [^\W\d_]+ \.? \)) )?
    """.format(**_PARTS),
    re.VERBOSE | re.IGNORECASE,
)


def is_typed_date(text: str) -> bool:
    """Tell whether text spells a date. The name of a month or weekday alone does not."""
    return _DATE.fullmatch(" ".join(text.split())) is not None
