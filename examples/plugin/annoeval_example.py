"""A metric and a layout that annoeval finds through the entry points in pyproject.toml."""

from itertools import pairwise

import annoeval
from annoeval.io.layout import Layout, each_line, line_table
from annoeval.io.text import Text


class Grounded(annoeval.CaptionMetric):
    """The share of predicted words that some reference of the image has, pooled over images."""

    names = ("grounded",)
    options = ("shortest",)
    shortest = "1"  # Words with fewer letters do not count.

    def signature(self):
        if not self.shortest.isdigit():
            raise annoeval.InputError(f"shortest is a number of letters, not {self.shortest!r}")
        return {"shortest": int(self.shortest)}

    def prepare(self, corpus):
        references = corpus.reference_tokens
        sentences = references.tokens.to_lists()
        return [set().union(*sentences[start:stop]) for start, stop in pairwise(references.groups)]

    def statistics(self, batch, prepared):
        rows = []
        for words, image in zip(batch.tokens.to_lists(), batch.positions, strict=True):
            counted = [word for word in words if len(word) >= int(self.shortest)]
            rows.append((sum(word in prepared[image] for word in counted), len(counted)))
        return rows

    def scores(self, rows):
        found, counted = rows.T
        return {"grounded": found / counted.clip(min=1)}


def read_arrows(document):
    """Lines such as `42 => A dog runs.`"""
    rows = each_line(document.content, r"(\S+) => (.*)", "ID => CAPTION")
    return line_table(document.content, rows, "id", "caption")


GROUNDED = Grounded()
ARROWS = Layout("arrows", Text, read_arrows, tasks=["captions"])
