"""`annoeval.tokenize`: the tokens that the caption metrics see."""

from collections.abc import Iterable

from annoeval.captions.markers import Markers
from annoeval.captions.settings import Settings
from annoeval.errors import InputError
from annoeval.options import ProfileName


def tokenize(
    captions: Iterable[str],
    *,
    profile: ProfileName = "coco",
    language: str | None = None,
    markers: Markers | None = None,
) -> list[list[str]]:
    """Split captions into the tokens that the metrics see.

    As in the COCO toolkit, the captions are read as the lines of one file. So the tokens of a
    caption that ends in an abbreviation can depend on the next caption.

    Args:
        captions: The texts.
        profile: Whose tokenizer to use, as for `score_captions`.
        language: The language's code, such as `"de"` or `"zh"`. The default is English.
        markers: Pass `"strip"` to remove a decoder's markers, such as `</s>`, first.

    Returns:
        A list of tokens for each caption.

    Example:
        >>> import annoeval
        >>> annoeval.tokenize(["The man's dog can't swim."])
        [['the', 'man', "'s", 'dog', 'ca', "n't", 'swim']]
    """
    texts = list(captions)
    if isinstance(captions, str) or not all(isinstance(text, str) for text in texts):
        raise InputError('tokenize takes a list of captions, as in tokenize(["A dog runs."])')
    settings = Settings.choose(profile=profile, language=language, markers=markers)
    return settings.tokenize(texts).to_lists()
