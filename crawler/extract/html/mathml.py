"""Writes MathML as TeX, for a formula whose source the page does not keep."""

from crawler.extract.html.tree import Element, squeeze, text_of

# Deeper elements are written as their text, so that no page can exhaust the stack.
MAX_DEPTH = 100

# How an element arranges its children, by its tag and their number.
LAYOUTS = {
    ("mfrac", 2): r"\frac{{{0}}}{{{1}}}",
    ("mroot", 2): r"\sqrt[{1}]{{{0}}}",
    ("msub", 2): "{base}_{{{1}}}",
    ("msup", 2): "{base}^{{{1}}}",
    ("msubsup", 3): "{base}_{{{1}}}^{{{2}}}",
    ("munder", 2): "{base}_{{{1}}}",
    ("mover", 2): r"\overset{{{1}}}{{{0}}}",
    ("munderover", 3): "{base}_{{{1}}}^{{{2}}}",
}
# What stands before, between and after any number of children.
SEQUENCES = {
    "msqrt": (r"\sqrt{", " ", "}"),
    "mtable": (r"\begin{matrix}", r" \\ ", r"\end{matrix}"),
    "mtr": ("", " & ", ""),
    "mlabeledtr": ("", " & ", ""),
}
NOT_SHOWN = ("annotation", "annotation-xml", "mphantom")
# fmt: off
ACCENTS = {
    "¯": "bar", "ˉ": "bar", "‾": "overline", "―": "overline", "^": "hat", "ˆ": "hat",
    "~": "tilde", "˜": "tilde", "→": "vec", "\u20d7": "vec", "˙": "dot", "¨": "ddot",
}
COMMANDS = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ϵ": "epsilon", "ε": "varepsilon",
    "ζ": "zeta", "η": "eta", "θ": "theta", "κ": "kappa", "λ": "lambda", "μ": "mu", "ν": "nu",
    "ξ": "xi", "π": "pi", "ρ": "rho", "σ": "sigma", "τ": "tau", "ϕ": "phi", "φ": "varphi",
    "χ": "chi", "ψ": "psi", "ω": "omega", "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda",
    "Π": "Pi", "Σ": "Sigma", "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega", "∑": "sum", "∏": "prod",
    "∫": "int", "∞": "infty", "∂": "partial", "∇": "nabla", "±": "pm", "×": "times", "⋅": "cdot",
    "≤": "le", "≥": "ge", "≠": "ne", "≈": "approx", "∈": "in", "→": "to", "\\": "backslash",
}
# fmt: on
_SYMBOLS = str.maketrans(
    {symbol: f"\\{name} " for symbol, name in COMMANDS.items()}
    | {symbol: f"\\{symbol}" for symbol in "{}%#&_$"}
    | {"−": "-", "∗": "*", "\u2061": "", "\u2062": "", "\u2063": ""}
)


def tex_of(element: Element, depth: int = 0) -> str:
    tag = str(element.tag)
    if tag in NOT_SHOWN:
        return ""
    if not len(element) or depth > MAX_DEPTH:
        return _token(tag, squeeze(text_of(element)))
    parts = [tex_of(child, depth + 1) for child in element]
    if tag == "mover" and (accent := ACCENTS.get(text_of(element[-1]).strip())):
        return f"\\{accent}{{{parts[0]}}}"
    if tag == "mfrac" and len(parts) == 2 and element.get("linethickness") in ("0", "0px", "0em"):
        return f"{{{parts[0]} \\atop {parts[1]}}}"
    if layout := LAYOUTS.get((tag, len(parts))):
        base = f"{{{parts[0]}}}" if len(element[0]) or not parts[0] else parts[0]
        return layout.format(*parts, base=base)
    if tag == "mfenced":
        opening, closing = element.get("open", "("), element.get("close", ")")
        inner = element.get("separators", ",")[:1].join(parts)
        return f"{_token('mo', opening)}{inner}{_token('mo', closing)}"
    if tag == "mmultiscripts":
        return _multiscripts(element, parts)
    before, between, after = SEQUENCES.get(tag, ("", " ", ""))
    return before + between.join(parts if "&" in between else filter(None, parts)) + after


def _token(tag: str, text: str) -> str:
    tex = text.translate(_SYMBOLS).strip()
    if tag == "mtext" and text:
        return f"\\text{{{tex}}}"
    return f"\\mathrm{{{tex}}}" if len(text) > 1 and text.isalpha() else tex


def _multiscripts(element: Element, parts: list[str]) -> str:
    """The base, then pairs of a subscript and a superscript: those after it, and those before."""
    tags = [child.tag for child in element]
    split = tags.index("mprescripts") if "mprescripts" in tags else len(parts)
    after, before = (
        "".join(f"{{}}_{{{low}}}^{{{high}}}" for low, high in zip(p[::2], p[1::2], strict=False))
        for p in (parts[1:split], parts[split + 1 :])
    )
    return before + parts[0] + after
