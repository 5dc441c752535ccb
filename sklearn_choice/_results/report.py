"""Tables and notes, rendered as text, HTML, Markdown or LaTeX."""

import html
import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a line break, LaTeX would read these as options of the break.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "−": "$-$",
        "²": r"\textsuperscript{2}",
        **{mark: rf"\textsubscript{{{digit}}}" for digit, mark in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    }
)
# In digits: a line of 10-point type between 1-inch margins, and a label that always stays in place.
_LATEX_LINE, _SHORT_LABEL = 94, 12
# pdfLaTeX has these as symbols only. A whole Greek word is left to another engine.
_GREEK_SYMBOL = re.compile("(?<![Ά-ώ])[α-ξπρσ-ωΓΔΘΛΞΠΣΦΨΩ](?![Ά-ώ])")


class Starred(NamedTuple):
    """A formatted estimate and its number of significance stars."""

    estimate: str
    n_stars: int

    def __str__(self) -> str:
        return self.estimate + "*" * self.n_stars


#: A family's own table may hold floats, which the summary formats.
Cell = str | Starred | float


@dataclass(frozen=True)
class Section:
    """A table. The first `n_labels` columns are set left, the others right."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    n_labels: int = 1
    #: The rows that have a rule above them.
    rules: Sequence[int] = ()

    @property
    def alignment(self) -> str:
        return "l" * self.n_labels + "r" * (len(self.header) - self.n_labels)

    @property
    def has_stars(self) -> bool:
        return any(isinstance(cell, Starred) for row in self.rows for cell in row)


class Report:
    """A printable result: tables, then notes.

    ``print`` shows it as text and a notebook as HTML. Names from the data are escaped
    in every format.
    """

    def __init__(self, title: str, sections: Sequence[Section], notes: Sequence[str] = ()) -> None:
        self.title = title
        self.notes = list(notes)
        self._sections = [section for section in sections if section.rows]

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_text(self) -> str:
        """Render as plain text."""
        notes = [textwrap.fill(note, 88, break_on_hyphens=False) for note in self.notes]
        return "\n\n".join([self.title, *map(_text_table, self._sections), *notes])

    def to_html(self) -> str:
        """Render as an HTML fragment."""
        parts = [
            f"<p><strong>{_html(self.title)}</strong></p>",
            *map(_html_table, self._sections),
            *(f"<p>{_html(note)}</p>" for note in self.notes),
        ]
        # These classes keep Jupyter and Sphinx from reading dollar signs as mathematics.
        return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"

    def to_markdown(self) -> str:
        """Render as Markdown with pipe tables."""
        tables = map(_markdown_table, self._sections)
        return "\n\n".join([f"**{_markdown(self.title)}**", *tables, *map(_markdown, self.notes)])

    def to_latex(self, *, title: bool = True, notes: bool = True, longtable: bool = False) -> str:
        """Render as one LaTeX table, which needs the ``booktabs`` package.

        Text in scripts other than Latin needs XeLaTeX or LuaLaTeX.

        Parameters
        ----------
        title, notes : bool, default=True
            Turn these off for a bare table, to put in a float with your own caption.
        longtable : bool, default=False
            Let the table run over pages, with the ``longtable`` package.
        """
        parts = [
            *([rf"\noindent\textbf{{{latex_text(self.title)}}}\par\medskip"] if title else []),
            r"\noindent" * (not longtable) + _latex_table(self._sections, longtable),
            *(
                rf"\par\smallskip\noindent{{\footnotesize {latex_text(note)}\par}}"
                for note in self.notes
                if notes
            ),
        ]
        return "\n".join(parts) + "\n"


def number(value: float, decimals: int = 4) -> str:
    """Format to fixed decimals; NaN is left blank."""
    return "" if np.isnan(value) else f"{value:z.{decimals}f}"


def significant(value: float) -> str:
    """Format a number of any size, such as a coefficient; NaN is left blank."""
    return "" if np.isnan(value) else "0" if value == 0 else f"{value:#.5g}".rstrip(".")


def _one_line(text: Cell) -> str:
    return re.sub(r"[\r\n\t]+", " ", str(text))


def _width(text: str) -> int:
    """Count the columns that text takes in a terminal."""
    visible = (mark for mark in text if not unicodedata.combining(mark))
    return sum(2 if unicodedata.east_asian_width(mark) in "WF" else 1 for mark in visible)


def _text_table(section: Section) -> str:
    def text(cell: Cell, side: str) -> str:
        # Stars get three places of their own, so that digits line up.
        n_stars = cell.n_stars if isinstance(cell, Starred) else 0
        return _one_line(cell) + " " * (3 - n_stars) * (has_stars and side == "r")

    def padded(cell: str, width: int, side: str) -> str:
        space = " " * (width - _width(cell))
        return cell + space if side == "l" else space + cell

    sides, has_stars = section.alignment, section.has_stars
    rows = [list(map(text, row, sides)) for row in (section.header, *section.rows)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    header, *body = ("  ".join(map(padded, row, widths, sides)).rstrip() for row in rows)
    rule = "-" * (sum(widths) + 2 * len(widths) - 2)
    ruled = (f"{rule}\n{row}" if n in (0, *section.rules) else row for n, row in enumerate(body))
    return "\n".join([header, *ruled])


def _html(text: Cell) -> str:
    return html.escape(str(text), quote=False)


def _html_table(section: Section) -> str:
    def row(cells: Sequence[Cell], tag: str, ruled: bool = False) -> str:
        sides = ["left" if side == "l" else "right" for side in section.alignment]
        rule = "; border-top: 1px solid" * ruled
        tagged = (
            f'<{tag} style="text-align: {side}{rule}">{_html(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(tagged)}</tr>"

    body = "\n".join(row(cells, "td", n in section.rules) for n, cells in enumerate(section.rows))
    return (
        f"<table>\n<thead>{row(section.header, 'th')}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"
    )


def _markdown(text: Cell) -> str:
    return re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", _html(_one_line(text)))


def _markdown_table(section: Section) -> str:
    header, *body = (map(_markdown, row) for row in (section.header, *section.rows))
    rule = (":---" if side == "l" else "---:" for side in section.alignment)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *body))


def latex_text(text: str) -> str:
    """Escape text, and give it typographic quotes and minus signs."""
    text = _one_line(text).translate(_LATEX).replace(r"chi\textsuperscript{2}", r"$\chi^2$")
    text = re.sub(r"(^|[\s(])'(?=\w)", r"\1`", text)
    text = re.sub(r'(^|[\s(])"(?=\w)', r"\1``", text).replace('"', "''")
    text = _GREEK_SYMBOL.sub(_latex_greek, re.sub("-(?=-)", "-{}", text))
    return re.sub(r"^(\(?)-(?=\d)", r"\1$-$", text)


def _latex_greek(letter: re.Match[str]) -> str:
    name = unicodedata.name(letter[0]).split()[-1].lower().replace("lamda", "lambda")
    return f"$\\{name.title() if letter[0].isupper() else name}$"


def _latex_table(sections: Sequence[Section], longtable: bool) -> str:
    """Stack the sections under the widest. In a narrower one, the first cell spans more."""
    widest = max(sections, key=lambda section: len(section.header))
    has_stars = any(section.has_stars for section in sections)
    # Stars stick out into a wider gap, so that digits line up.
    right = r"r@{\hspace{1.6em}}" if has_stars else "r"
    columns = "".join(right if side == "r" else side for side in widest.alignment)

    def line(row: Sequence[Cell]) -> str:
        first, *others = map(_latex_cell, row)
        if spare := len(widest.header) - len(row):
            first = rf"\multicolumn{{{spare + 1}}}{{l}}{{{first}}}"
        return " & ".join([first, *others]) + r" \\"

    lines: list[str] = []
    for section in sorted(sections, key=lambda section: section is not widest):
        lines += [r"\midrule" if lines else r"\toprule", line(section.header), r"\midrule"]
        if longtable and section is widest:
            lines.append(r"\endhead")
        room, above = _room_for_a_label(section, gap=2.8 if has_stars else 2.4), ""
        for place, row in enumerate(section.rows):
            lines += [r"\midrule"] * (place in section.rules)
            # Labels that would push the table off the page get a line above their numbers.
            moved = max(
                (n + 1 for n in range(section.n_labels) if len(str(row[n])) > room), default=0
            )
            heading = ", ".join(map(str, row[:moved]))
            lines += [line([heading]) + "*"] * (heading not in ("", above))
            lines.append(line([*[""] * moved, *row[moved:]]))
            above = heading
    kind = "longtable" if longtable else "tabular"
    return "\n".join(
        [rf"\begin{{{kind}}}{{{columns}}}", *lines, r"\bottomrule", rf"\end{{{kind}}}"]
    )


def _room_for_a_label(section: Section, gap: float) -> float:
    """Count the characters that each label column may have, for the table to fit on a line."""
    columns = zip(section.header, *section.rows, strict=True)
    widths = [max(len(str(cell).rstrip("*")) for cell in column) for column in columns]
    room = _LATEX_LINE - gap * len(widths) - sum(widths[section.n_labels :])
    fits = sum(widths[: section.n_labels]) <= room
    return np.inf if fits else max(room / max(section.n_labels, 1), _SHORT_LABEL)


def _latex_cell(cell: Cell) -> str:
    if not isinstance(cell, Starred):
        return latex_text(str(cell))
    return latex_text(cell.estimate) + (
        rf"\rlap{{$^{{{'*' * cell.n_stars}}}$}}" if cell.n_stars else ""
    )
