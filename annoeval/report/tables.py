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

    def for_csv(self, estimate: Estimate, field: str) -> str:
        """A cell holds one number, so that programs can read it. It has no room for a ≤."""
        value = getattr(estimate, field)
        return f"{value:.6f}" if field == "p_holm" and value is not None else self.number(value)


def figures_of(findings: Findings, digits: int) -> dict[str, Figures]:
    """By metric. An unscaled score under 1 shows as many digits as it would times 100."""
    figures = dict.fromkeys(findings.better, Figures(False, digits))
    for metric in findings.baseline.unscaled:
        largest = max(abs(result.scores[metric] or 0) for result in findings.results.values())
        more = 1 - math.floor(math.log10(largest)) if 0 < largest < 1 else 0
        figures[metric] = Figures(True, digits + more)
    return figures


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


@dataclass(frozen=True)
class WideTable:
    """A row for each system, and a column for each score in each slice."""

    findings: Findings
    figures: dict[str, Figures]
    intervals: bool
    marks: bool

    def render(self, style: str) -> str:
        findings, escape, labels = self.findings, ESCAPES[style], self.findings.baseline.labels
        columns = [["system", *map(escape, findings.runs)]]
        for group, part in self._parts:
            for metric in self.figures:
                estimates = [own[metric] for own in part.scores.values()]
                title = escape(labels.get(metric, metric))
                if group and style != "latex":
                    title = escape(group) + ("\n" if style == "text" else ": ") + title
                if style == "csv":
                    columns += self._csv_columns(title, estimates, self.figures[metric])
                else:
                    columns.append([title, *self._cells(metric, estimates, _MARKUP[style])])
        rows = [list(row) for row in zip(*columns, strict=True)]
        if style == "csv":
            return csv_text(rows)
        if style == "latex":
            groups = [escape(group) for group, _ in self._parts if group]
            comments = (f"% {ESCAPES['text'](line)}" for line in self._legend(style))
            return "\n".join([booktabs(rows, groups), *comments])
        if style == "text" and findings.slices:
            rows[0][0] = "\nsystem"
        return "\n".join([grid(rows, 1, style), "", *map(escape, self._legend(style))])

    @property
    def _parts(self) -> list[tuple[str, Slice]]:
        """The slices come first, as papers have them."""
        whole, slices = self.findings.means or (self.findings.whole, self.findings.slices)
        return [*slices.items(), ("all images" if slices else "", whole)]

    def _cells(self, metric: str, estimates: list[Estimate], markup: _Markup) -> Iterator[str]:
        figures, better, best = self.figures[metric], self.findings.better[metric], None
        scores = [each.score for each in estimates if each.score is not None]
        if better and scores and len(estimates) > 1:
            # As it is shown, so that scores which look equal are all the best.
            best = figures.number(min(scores) if better == "lower" else max(scores))
        for each in estimates:
            score = figures.number(each.score)
            template = markup.best if score == best else markup.figure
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
            yield cell

    @property
    def _level(self) -> float:
        return round(1 - self.findings.method.confidence, 12)

    def _csv_columns(
        self, title: str, estimates: list[Estimate], figures: Figures
    ) -> Iterator[list[str]]:
        fields = {"": "score"}
        if self.findings.means:
            fields[" sd"] = "deviation"
        if self.intervals:
            fields |= {" low": "low", " high": "high"}
        if self.marks:
            fields[" p"] = "p_holm"
        for suffix, field in fields.items():
            yield [title + suffix, *(figures.for_csv(each, field) for each in estimates)]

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


def long_table(comparison: Findings, style: str, figures: dict[str, Figures]) -> str:
    """A row for each score of each system, with its interval and its test."""
    parts = {"all images": comparison.whole}
    parts |= {f"{comparison.by} = {label}": part for label, part in comparison.slices.items()}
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
                cells = (own.for_csv(estimates[metric], name) for name in (*_CSV_FIELDS, "p_holm"))
                yield [title, own.title(metric), system, *cells]


def correlation_table(correlation: "Correlation") -> str:
    rows = [["x 100", "Kendall tau-b", "Kendall tau-c", "Spearman", "Pearson"]]
    for name, found in correlation.coefficients.items():
        figures = ("undefined" if v is None else f"{100 * v:.1f}" for v in found.values())
        rows.append([ESCAPES["text"](name), *figures])
    signed = f"\nsignature: {correlation.signature}" if correlation.signature else ""
    return f"{grid(rows, 1, 'text')}\n\ngrades: {correlation.count:,}{signed}"
