"""Tables and notes, rendered as text, HTML, Markdown or LaTeX."""

import html
import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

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
    }
)


@dataclass(frozen=True)
class Section:
    """A table of text. The first `n_labels` columns are set left, the others right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_labels: int = 1

    @property
    def alignment(self) -> str:
        return "l" * self.n_labels + "r" * (len(self.header) - self.n_labels)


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

    def to_latex(self, *, title: bool = True, notes: bool = True) -> str:
        """Render as LaTeX ``tabular`` environments, which need the ``booktabs`` package.

        Text in scripts other than Latin needs XeLaTeX or LuaLaTeX.

        Parameters
        ----------
        title, notes : bool, default=True
            Turn these off for bare tables, to put in a float with your own caption.
        """
        parts = [
            *([rf"\textbf{{{_latex(self.title)}}}"] if title else []),
            *map(_latex_table, self._sections),
            *(rf"{{\footnotesize {_latex(note)}\par}}" for note in self.notes if notes),
        ]
        return "\n\n\\medskip\n".join(rf"\noindent {part}" for part in parts) + "\n"


def number(value: float, decimals: int = 4) -> str:
    """Format to fixed decimals; NaN is left blank."""
    return "" if np.isnan(value) else f"{value:z.{decimals}f}"


def significant(value: float) -> str:
    """Format a number of any size, such as a coefficient; NaN is left blank."""
    return "" if np.isnan(value) else "0" if value == 0 else f"{value:#.5g}".rstrip(".")


def p_value(value: float) -> str:
    """Format a p-value; NaN is left blank."""
    return "<0.0001" if value < 1e-4 else number(value)


def _one_line(text: str) -> str:
    return re.sub(r"[\r\n\t]+", " ", text)


def _width(text: str) -> int:
    """Count the columns that text takes in a terminal."""
    visible = (mark for mark in text if not unicodedata.combining(mark))
    return sum(2 if unicodedata.east_asian_width(mark) in "WF" else 1 for mark in visible)


def _text_table(section: Section) -> str:
    rows = [[_one_line(cell) for cell in row] for row in (section.header, *section.rows)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        space = " " * (width - _width(cell))
        return cell + space if side == "l" else space + cell

    header, *body = (
        "  ".join(map(padded, row, widths, section.alignment)).rstrip() for row in rows
    )
    return "\n".join([header, "-" * (sum(widths) + 2 * len(widths) - 2), *body])


def _html(text: str) -> str:
    return html.escape(text, quote=False)


def _html_table(section: Section) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        sides = ["left" if side == "l" else "right" for side in section.alignment]
        tagged = (
            f'<{tag} style="text-align: {side}">{_html(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(tagged)}</tr>"

    body = "\n".join(row(cells, "td") for cells in section.rows)
    return (
        f"<table>\n<thead>{row(section.header, 'th')}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"
    )


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", _html(_one_line(text)))


def _markdown_table(section: Section) -> str:
    header, *body = (map(_markdown, row) for row in (section.header, *section.rows))
    rule = (":---" if side == "l" else "---:" for side in section.alignment)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *body))


def _latex(text: str) -> str:
    text = re.sub(r"(^|[\s(])'(?=\w)", r"\1`", _one_line(text).translate(_LATEX))
    return re.sub(r"^(\(?)-(?=\d)", r"\1$-$", text)


def _latex_table(section: Section) -> str:
    header, *body = (
        " & ".join(map(_latex, row)) + r" \\" for row in (section.header, *section.rows)
    )
    begin, end = rf"\begin{{tabular}}{{{section.alignment}}}", r"\end{tabular}"
    return "\n".join([begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", end])
