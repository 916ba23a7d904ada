"""Text as LaTeX. Whatever a user wrote is printed as it was written."""

import re
import unicodedata

from prespec.cards import blocks as b
from prespec.cards.blocks import Text

LONGEST_WORD = 30  # a longer one may be broken
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_GREEK += " upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_SYMBOLS = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK.split(), strict=True))
_SYMBOLS |= {"×": "times", "±": "pm", "→": "rightarrow", "←": "leftarrow", "≤": "leq", "≥": "geq"}
_SYMBOLS |= {"≈": "approx", "≠": "neq", "∞": "infty", "·": "cdot", "✓": "surd", "✗": "times"}
_WORDS = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "<": "less", ">": "greater"}
_WORDS |= {"|": "bar", '"': "quotedbl", "–": "endash", "—": "emdash"}
_WORDS |= {"…": "ellipsis"}
_ESCAPES = {
    **{c: rf"\ensuremath{{\{name}}}" for c, name in _SYMBOLS.items()},
    **{c: rf"\text{name}{{}}" for c, name in _WORDS.items()},
    **{c: f"\\{c}" for c in "#$%&_{}"},
    **{c: f"{{{c}}}" for c in "[]*"},  # which `\\` or `\item` would take as an argument
    "`": r"\`{}",
    "²": r"\textsuperscript{2}",
    "†": r"\ensuremath{{}^\dagger}",
    "−": r"\ensuremath{-}",
    "\N{NO-BREAK SPACE}": "~",
}
_COMMANDS = """frac sqrt sum prod int partial nabla log exp sin cos tanh max min hat bar tilde dot
ddot vec left right langle rangle ell in to le ge sim top mid dots ldots cdots quad varepsilon
varphi mathrm mathbf mathcal mathit text operatorname , ; ! | { }"""
_MATHS = {*_SYMBOLS.values(), *_COMMANDS.split()}
_UNSEEN = re.compile(r"[^\S\xa0]+")
_LIGATURE = re.compile(r"([-,'])(?=\1)")
_BREAKS = re.compile(r"(?<=[._/,=(:])(?=[^\W\d])|(?<=\w{24})(?=\w{4})")


def escaped(words: str) -> str:
    composed = unicodedata.normalize("NFC", _UNSEEN.sub(" ", words))
    return _LIGATURE.sub(r"\1{}", "".join(map(_character, composed)))


def _character(c: str) -> str:
    if c in _ESCAPES:
        return _ESCAPES[c]
    is_accented = c < "ƀ" and unicodedata.normalize("NFD", c)[0].isascii() and c.isalpha()
    if c.isprintable() and (c.isascii() or is_accented):
        return c
    if unicodedata.category(c)[0] in "CZ":
        return f"{{[U+{ord(c):04X}]}}"
    return rf"\prespecchar{{{c}}}{{{ord(c):04X}}}"


def inline(words: Text, line_break: str = "; ") -> str:
    match words:
        case str():
            is_long = max(map(len, words.split()), default=0) > LONGEST_WORD
            return _breakable(words) if is_long else escaped(words)
        case b.Code():
            return rf"\texttt{{{_breakable(words.text)}}}"
        case b.Math():
            return f"${words.tex}$" if is_plain_maths(words.tex) else inline(b.Code(words.tex))
        case b.Bold():
            return rf"\textbf{{{inline(words.words)}}}"
        case b.Italic():
            return rf"\textit{{{inline(words.words)}}}"
        case b.Lines():
            return line_break.join(inline(line, line_break) for line in words.lines)
        case tuple():
            return "".join(inline(part, line_break) for part in words)
    return inline(words.words, line_break)  # a link, which leads nowhere on paper


def _breakable(words: str) -> str:
    """So that a long name or path can wrap."""
    return r"\allowbreak{}".join(map(escaped, _BREAKS.split(words)))


def is_plain_maths(tex: str) -> bool:
    """Whether it is balanced, and uses only commands that set a formula."""
    if not tex.isascii() or re.search(r"[#%&$\n]|\^\^|[_^\\]\s*$|([_^])\w\1", tex):
        return False
    if not set(re.findall(r"\\([A-Za-z]+|.)", tex)) <= _MATHS:
        return False
    depth = 0
    for brace in re.findall(r"(?<!\\)[{}]", tex):
        depth += 1 if brace == "{" else -1
        if depth < 0:
            return False
    return depth == 0 and tex.count(r"\left") == len(re.findall(r"\\right(?![a-z])", tex))
