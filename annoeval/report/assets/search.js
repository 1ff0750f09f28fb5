// Search for whole words, and for phrases in quotes.

// These scripts put no spaces between words, so each of their characters counts as one.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{sc=${script}}`).join("");
const WORD = new RegExp(`(?:(?![${UNSPACED}])[\\p{L}\\p{M}])+|\\d+|\\S`, "gu");

// A space on both sides of each word, number and sign, so that no substring holds part of one.
function spaced(text) {
  const words = text.normalize("NFKC").toLowerCase().replaceAll("’", "'").match(WORD) ?? [];
  // Without leading zeros, 42 finds COCO_val2014_000000000042.jpg.
  return ` ${words.map((word) => word.replace(/^0+(?=\d)/, "")).join(" ")} `;
}

// Thousands of images share each tag, which is spaced only once.
const spacedTexts = new Map();
function spacedOnce(text) {
  if (!spacedTexts.has(text)) spacedTexts.set(text, spaced(text));
  return spacedTexts.get(text);
}

// A phrase cannot run from one of the texts into the next.
const searchable = (texts) => texts.map(spacedOnce).join("\n");

function searchBox(label, oninput) {
  const input = el("input", { type: "search", placeholder: label, "aria-label": label, oninput });
  // Those of `rows` in whose searchable text every term is.
  function filter(rows, textOf) {
    const pieces = input.value.split(/["“”„]/);
    const terms = pieces.flatMap((piece, at) => (at % 2 ? piece : piece.split(/\s+/)))
      .filter((term) => term.trim()).map(spaced);
    return rows.filter((row) => terms.every((term) => textOf(row).includes(term)));
  }
  return { input, filter };
}
