"""Build the document frequencies that CIDEr weighs n-grams by."""

from collections.abc import Iterable

from annoeval.backports import Unpack
from annoeval.captions.checks import Signs
from annoeval.captions.decoded import reader_for
from annoeval.captions.decoded.common import SpecialTokens, Token
from annoeval.captions.frequencies import Frequencies, count_frequencies
from annoeval.captions.markers import Markers
from annoeval.errors import InputError
from annoeval.options import ReadingOptions
from annoeval.reading import listening
from annoeval.records import Captions
from annoeval.sources import References


@listening()
def build_idf(
    references: References,
    *,
    end_token: Token | None = None,
    count_end: bool = True,
    skip_tokens: Token | Iterable[Token] | None = None,
    tokenized: bool = False,
    language: str | None = None,
    markers: Markers | None = None,
    **reading: Unpack[ReadingOptions],
) -> Frequencies:
    """Build a table of the document frequencies by which CIDEr weighs n-grams.

    An n-gram's document frequency is the number of images whose references hold it. With a fixed
    table, an image's CIDEr no longer depends on which other images are scored with it.

    Args:
        references: Each image's references, as text or as rows of token ids.
        end_token: The token that ends a caption. Whatever follows it is dropped.
        count_end: Whether the end token counts as each caption's last word.
        skip_tokens: Tokens to drop, such as those for the start and for padding.
        tokenized: Whether the text is tokens already, to be split only at spaces.
        language: The language's code, such as `"de"` or `"zh"`. The default is English.
        markers: Whether to `"strip"` or `"keep"` a decoder's markers, such as `</s>`. It is
            needed if most references hold one.
        **reading: The options for reading a file, such as `fields` and `reference_layout`.

    Returns:
        The table, to pass as `idf=` or to `save_idf`.

    Example:
        >>> import annoeval
        >>> idf = annoeval.build_idf({1: ["A dog."], 2: ["A cat."], 3: ["A cat naps."]})
        >>> result = annoeval.score_captions({9: "A cat."}, {9: ["A cat."]}, "CIDEr", idf=idf)
        >>> round(result["CIDEr"], 6)
        5.0
    """
    special = SpecialTokens(end_token, skip_tokens, count_end)
    reader = reader_for(
        references,
        "CIDEr",
        special,
        tokenized=tokenized,
        language=language,
        markers=markers,
        **reading,
    )
    corpus = reader.corpus(references)
    if len(corpus) < 2:
        source = corpus.record.source
        raise InputError(f"{source}: one image gives no document frequencies; give more")
    if isinstance(corpus.record, Captions):
        signs = Signs.of(corpus.record, corpus.reference_tokens.tokens, reader.settings)
        signs.check(corpus.record.source, reader.settings)
    counted = count_frequencies(corpus.reference_tokens)
    tokenizer = reader.settings.tokenizer
    return Frequencies.from_rows(counted.words, *counted.rows(), len(corpus), tokenizer)
