"""The tables of a comparison, wide as in a paper or long with every test; and of correlations."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from annoeval.report.estimates import Estimate, Slice
from annoeval.report.findings import Findings
from annoeval.report.markup import ESCAPES, booktabs, csv_text, grid

if TYPE_CHECKING:
    from annoeval.report.correlation import Correlation

_CSV_FIELDS = ("score", "low", "high", "difference", "difference_low", "difference_high")


class Figures(NamedTuple):
    """How one score's numbers are written. What is undefined gives an empty text."""

    unscaled: bool
    decimals: int

    @classmethod
    def of(cls, findings: Findings, metric: str, digits: int) -> "Figures":
        """An unscaled score under 1 shows as many digits as it would times 100."""
        if metric not in findings.baseline.unscaled:
            return cls(False, digits)
        largest = max(abs(result.scores[metric] or 0) for result in findings.results.values())
        if not 0 < largest < 1:
            return cls(True, digits)
        return cls(True, digits + 1 - math.floor(math.log10(largest)))

    def title(self, name: str) -> str:
        return f"{name} (not x 100)" if self.unscaled else name

    def number(self, value: float | None, sign: str = "") -> str:
        if value is None:
            return ""
        rounded = round(value if self.unscaled else 100 * value, self.decimals)
        return f"{rounded + 0.0:{sign}.{self.decimals}f}"  # -0.0 prints as 0.0.

    def span(self, low: float | None, high: float | None, sign: str = "") -> str:
        if low is None or high is None:
            return ""
        return f"[{self.number(low, sign)}, {self.number(high, sign)}]"


def _p_number(p: float | None) -> str:
    """For CSV, which has no room for a sign such as ≤."""
    return "" if p is None else f"{p:.6f}"


def _signatures(findings: Findings) -> list[str]:
    distinct = dict.fromkeys(result.signature for result in findings.results.values())
    return [f"signature: {each}" for each in distinct]


class _Markup(NamedTuple):
    """Templates for the pieces of a cell."""

    best: str
    figure: str = "{}"
    deviation: str = " ± {}"
    mark: str = "†"
    at_most: str = "≤"


_MARKUP = {
    "text": _Markup(best="*{}"),
    "markdown": _Markup(best="**{}**"),
    # In mathematics, a minus sign is not a hyphen.
    "latex": _Markup(
        r"$\mathbf{{{}}}$", "${}$", r" $\pm$ ${}$", r"\textsuperscript{$\dagger$}", r"\leq "
    ),
}


class _Column(NamedTuple):
    group: str  # Its slice. Empty if there are none.
    title: str
    figures: Figures
    estimates: list[Estimate]  # By system.
    best: str | None  # As it is shown, so that scores which look equal are all the best.

    @property
    def full_title(self) -> str:
        return f"{self.group}: {self.title}" if self.group else self.title


@dataclass(frozen=True)
class WideTable:
    """A row for each system, and a column for each score in each slice."""

    findings: Findings
    digits: int
    intervals: bool
    marks: bool

    def render(self, style: str) -> str:
        if style == "csv":
            return self._csv()
        escape, columns = ESCAPES[style], self._columns()
        cells = [self._cells(column, _MARKUP[style]) for column in columns]
        rows = [list(row) for row in zip(map(escape, self.findings.runs), *cells, strict=True)]
        header = ["system", *(escape(column.title) for column in columns)]
        said = self._legend(style)
        if style == "latex":
            groups = [escape(title) for title, _ in self._parts if title]
            comments = (f"% {ESCAPES['text'](line)}" for line in said)
            return "\n".join([booktabs([header, *rows], groups), *comments])
        if style == "markdown":
            header[1:] = (escape(column.full_title) for column in columns)
        elif self.findings.slices:
            above = ["", *(escape(column.group) for column in columns)]
            header = [f"{group}\n{title}" for group, title in zip(above, header, strict=True)]
        return "\n".join([grid([header, *rows], 1, style), "", *map(escape, said)])

    @property
    def _parts(self) -> list[tuple[str, Slice]]:
        """The slices come first, as papers have them."""
        whole, slices = self.findings.means or (self.findings.whole, self.findings.slices)
        return [*slices.items(), ("all images" if slices else "", whole)]

    def _columns(self) -> list[_Column]:
        columns, labels = [], self.findings.baseline.labels
        for group, part in self._parts:
            for metric in self.findings.better:
                figures = Figures.of(self.findings, metric, self.digits)
                estimates = [own[metric] for own in part.scores.values()]
                best = figures.number(self._best(metric, estimates)) or None
                title = labels.get(metric, metric)
                columns.append(_Column(group, title, figures, estimates, best))
        return columns

    def _best(self, metric: str, estimates: list[Estimate]) -> float | None:
        better = self.findings.better[metric]
        if better is None or len(estimates) == 1:
            return None
        scores = (each.score for each in estimates if each.score is not None)
        return min(scores, default=None) if better == "lower" else max(scores, default=None)

    def _cells(self, column: _Column, markup: _Markup) -> list[str]:
        cells, figures = [], column.figures
        for each in column.estimates:
            score = figures.number(each.score)
            template = markup.best if score == column.best else markup.figure
            cell = template.format(score) if score else "undefined"
            if each.deviation is not None:
                cell += markup.deviation.format(figures.number(each.deviation))
            if self.marks and each.p_holm is not None and each.p_holm <= self._level:
                cell += markup.mark
            lacks_test = each.difference is not None and each.p is None
            if self.intervals and (span := figures.span(each.low, each.high)):
                cell += " " + markup.figure.format(span)
            elif each.withheld and (self.intervals or (self.marks and lacks_test)):
                cell += " (n/a)"
            cells.append(cell)
        return cells

    @property
    def _level(self) -> float:
        return round(1 - self.findings.method.confidence, 12)

    def _csv(self) -> str:
        """A cell holds one number, so that programs can read it."""
        columns = [["system", *self.findings.runs]]
        for column in self._columns():
            fields = {"": "score"}
            if self.findings.means:
                fields[" sd"] = "deviation"
            if self.intervals:
                fields |= {" low": "low", " high": "high"}
            for suffix, field in fields.items():
                cells = (column.figures.number(getattr(each, field)) for each in column.estimates)
                columns.append([column.full_title + suffix, *cells])
            if self.marks:
                cells = (_p_number(each.p_holm) for each in column.estimates)
                columns.append([f"{column.full_title} p", *cells])
        return csv_text(zip(*columns, strict=True))

    def _legend(self, style: str) -> list[str]:
        findings, baseline = self.findings, self.findings.baseline
        names = {name: baseline.labels.get(name, name) for name in baseline}
        unscaled = ", ".join(names[name] for name in names if name in baseline.unscaled)
        said = [f"Scores on {findings.whole.count:,} images, x 100"]
        said[0] += f" except {unscaled}." if unscaled else "."
        if len(findings.runs) > 1:
            best = "A * marks the best" if style == "text" else "The best is in bold"
            lower = ", ".join(names[name] for name in names if findings.better[name] == "lower")
            said.append(f"{best}; lower is better for {lower}." if lower else f"{best}.")
        if findings.slices:
            sizes = (f"{label} ({part.count:,})" for label, part in findings.slices.items())
            said.append(f"Slices by {findings.by}: {', '.join(sizes)}.")
        if baseline.labels:
            formulas = (f"{label} = {name}" for name, label in baseline.labels.items())
            said.append(f"Formulas: {'; '.join(formulas)}.")
        marks = self.marks and len(findings.runs) > 1
        if marks:
            said.append(f"† marks p ≤ {self._level:g}, for a gain or a loss.")
        said += findings.description(self.intervals, marks, of_means=True)
        if self.intervals or marks:
            said += (sentence for _, part in self._parts for sentence in part.withheld)
        for result in findings.results.values():
            said += (f"undefined for {name}: {why}." for name, why in result.undefined.items())
        return [*dict.fromkeys(said), *_signatures(findings)]


def long_table(comparison: Findings, style: str, digits: int) -> str:
    """A row for each score of each system, with its interval and its test."""
    parts = {"all images": comparison.whole}
    parts |= {f"{comparison.by} = {label}": part for label, part in comparison.slices.items()}
    figures = {name: Figures.of(comparison, name, digits) for name in comparison.better}
    if style == "csv":
        return csv_text(_csv_rows(parts, figures))
    escape = ESCAPES[style]
    level = escape(f"{100 * comparison.method.confidence:g}% interval")
    header = ["metric", "system", "score x 100", level]
    if len(comparison.results) > 1:
        header += ["difference", level, "p"]
    blocks = []
    for title, part in parts.items():
        rows = [header, *(row[: len(header)] for row in _rows(part, figures, style))]
        heading = escape(f"{title} ({part.count:,})")
        gap = "\n" if style == "text" else "\n\n"
        blocks.append(heading + gap + grid(rows, 2, style))
        blocks += map(escape, part.withheld)
    said = [*comparison.description(), *_signatures(comparison)]
    return "\n\n".join([*blocks, "\n".join(map(escape, said))])


def _rows(part: Slice, figures: dict[str, Figures], style: str) -> Iterator[list[str]]:
    escape = ESCAPES[style]
    for metric, own in figures.items():
        label = escape(own.title(metric))
        for system, estimates in part.scores.items():
            yield [label, escape(system), *_cells(estimates[metric], own, _MARKUP[style])]
            label = ""


def _cells(estimate: Estimate, figures: Figures, markup: _Markup) -> list[str]:
    def cell(figure: str, otherwise: str = "") -> str:
        return markup.figure.format(figure) if figure else otherwise

    lacking = "n/a" if estimate.withheld else ""
    lacking_test = "" if estimate.difference is None else lacking
    return [
        cell(figures.number(estimate.score), "undefined"),
        cell(figures.span(estimate.low, estimate.high), lacking),
        cell(figures.number(estimate.difference, "+")),
        cell(figures.span(estimate.difference_low, estimate.difference_high, "+"), lacking_test),
        cell((estimate.p_text or "").replace("≤", markup.at_most), lacking_test),
    ]


def _csv_rows(parts: dict[str, Slice], figures: dict[str, Figures]) -> Iterator[list[str]]:
    yield ["slice", "metric", "system", *_CSV_FIELDS, "p"]
    for title, part in parts.items():
        for metric, own in figures.items():
            for system, estimates in part.scores.items():
                found = estimates[metric]
                cells = (own.number(getattr(found, field)) for field in _CSV_FIELDS)
                yield [title, own.title(metric), system, *cells, _p_number(found.p_holm)]


def correlation_table(correlation: "Correlation") -> str:
    rows = [["x 100", "Kendall tau-b", "Kendall tau-c", "Spearman", "Pearson"]]
    for name, found in correlation.coefficients.items():
        figures = ("undefined" if v is None else f"{100 * v:.1f}" for v in found.values())
        rows.append([ESCAPES["text"](name), *figures])
    signed = f"\nsignature: {correlation.signature}" if correlation.signature else ""
    return f"{grid(rows, 1, 'text')}\n\ngrades: {correlation.count:,}{signed}"
