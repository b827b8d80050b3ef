"""The summary as LaTeX tables that need no package. Users' text is set as text."""

import re
import unicodedata

from forecause_core.analysis import Analysis
from forecause_core.wording import comparison, findings, robustness, tables

_ESCAPES = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "#$%&_{}"},
        # Braces stop a row's first character being read as an option of \\.
        **{mark: f"{{{mark}}}" for mark in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "−": "$-$",
        "×": r"$\times$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "²": "$^2$",
    }
)


def escape(text: object) -> str:
    """The empty braces keep pairs such as -- from being set as one character."""
    return re.sub(r"([-',])(?=\1)", r"\1{}", _one_line(text).translate(_ESCAPES))


def _one_line(text: object) -> str:
    visible = (" " if unicodedata.category(c) == "Cc" else c for c in str(text))
    return " ".join("".join(visible).split())


def document(analysis: Analysis) -> str:
    """To be read into a paper with \\input."""
    floor = [robustness.NO_FLOOR] if analysis.fit.monotone else []
    parts = [
        _table(tables.effects(analysis), findings.cautions(analysis.view)),
        _table(tables.quantiles(analysis)),
        _table(
            tables.thresholds(analysis), list(filter(None, [findings.restricted_mean(analysis)]))
        ),
        _table(tables.tipping(analysis), floor),
        _table(tables.benchmarks(analysis), floor),
        _table(tables.scenarios(analysis)),
        _table(tables.other_effects(analysis), findings.others_cautions(analysis)),
        _table(
            tables.other_thresholds(analysis), comparison.notes(comparison.ordered(analysis.others))
        ),
    ]
    record = tables.record(analysis).frame.itertuples(index=False)
    comments = "\n".join(f"% {name}: {_one_line(value)}" for name, value in record)
    return "\n\n".join([comments, *filter(None, parts)]) + "\n"


def _cell(text: str) -> str:
    """An interval in brackets goes on a line of its own, rather than break in the middle."""
    return re.sub(r" (?=\((\S+ to \S+|rho \S+)\)$)", r"\\newline ", escape(text))


def _table(table: tables.Table, notes: list[str] | None = None) -> str:
    frame = table.frame
    if frame.empty:
        return ""
    # Every column wraps, and a long one gets more of the line, though less than in proportion.
    needs = [3 + max(map(len, [name, *cells])) ** 0.5 for name, cells in frame.items()]
    columns = "".join(
        rf"p{{\dimexpr{need / sum(needs) - 0.001:.3f}\linewidth-2\tabcolsep}}" for need in needs
    )
    head, *body = (
        " & ".join(rf"\raggedright {_cell(cell)}" for cell in row) + r" \tabularnewline"
        for row in [frame.columns, *frame.itertuples(index=False)]
    )
    return "\n".join(
        [
            r"\begin{table}[htbp]\small",
            rf"\caption{{{escape(table.caption)}}}\smallskip",
            rf"\begin{{tabular}}{{{columns}}}\hline",
            rf"{head}\hline",
            *body,
            r"\hline\end{tabular}",
            *(rf"\par\smallskip {escape(note)}" for note in notes or []),
            r"\end{table}",
        ]
    )
