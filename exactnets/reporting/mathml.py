"""LaTeX as MathML, which browsers typeset with no script and no download."""

import re
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

_ENTITY = re.compile(r"&#x([0-9A-Fa-f]+);")
_PRIMES = ("&#x02032;", "&#x02033;")


def mathml_lines(latex: str) -> list[str]:
    """One <math> element for each line of what `to_latex` gives."""
    lines = [line.removeprefix("&").removesuffix(r" \\") for line in latex.splitlines()]
    return [_element(line) for line in lines if not line.endswith("{aligned}")]


def _element(latex: str) -> str:
    math = convert_to_element(latex)
    math.set("displaystyle", "true")
    # The library's own writer leaves text unescaped, and a user's names are in it.
    for element in math.iter():
        element.text = element.text and _ENTITY.sub(lambda code: chr(int(code[1], 16)), element.text)
        # It also takes these operators for letters, and spaces the bars of |z| like a relation.
        if element.tag == "mi" and element.text in ("\N{LONG RIGHTWARDS DOUBLE ARROW}", ":", ";"):
            element.tag = "mo"
        elif element.tag in ("msup", "msubsup") and element[-1].text in _PRIMES:
            # The glyph is raised already. Raised again, it is too small to tell u' from u.
            primed, prime = Element("mrow"), element[-1]
            primed.extend([element[0], prime])
            element[:] = [primed, *element[1:-1]]
            element.tag = "mrow" if element.tag == "msup" else "msub"
        elif element.text == "|":
            element.attrib |= {"lspace": "0", "rspace": "0"}
    return tostring(math, encoding="unicode")
