"""Any lines that start with their image, for a task that needs no more of them than that."""

import re

from annoeval.io.layout import Document, Layout
from annoeval.io.table import Table
from annoeval.io.text import Text

# A file name may hold spaces, or follow a row number. Any other id ends at a space.
_FILE_NAME = (
    r'(?i)\s*(?!\s)(?:\d+[\t,;|] *(?=\S+\.\w))?"?([^\t,;|"]*?\.(?:jpe?g|png|gif|bmp|webp|tiff?))'
    r'(?=[\s,;|"#]|_\d+[\s,;|"]|$)'
)
_WORD = r'\s*"?([^\s,;|"#]*\d[^\s,;|"#]*)'


def _read(document: Document[Text]) -> Table:
    lines, ids = document.content.filled_lines(), []
    for number, line in lines.items():
        if not (first := re.match(_FILE_NAME, line) or re.match(_WORD, line)):
            expected = "an image's id or file name first, or a header with image_id"
            raise document.content.unexpected(number, expected)
        ids.append(first[1])
    return Table.bare(document.source, [*lines.values()], ids, numbers=list(lines), unit="line")


def _matches(document: Document[Text]) -> bool:
    return not document.numbers_columns


LAYOUTS = (Layout("id-lines", Text, _read, _matches, general=True),)
