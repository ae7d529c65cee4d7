import math
import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import exactnets as en
from exactnets import Q, strategies
from exactnets import constructions as c

x, y, tau = en.variables("x y tau")
n, xs = en.size("n"), en.sequence("xs")
unit = en.box({x: (0, 1)})


class Reader:
    """Evaluates printed formulas by the usual rules of precedence."""

    def __init__(self, latex, values):
        latex = re.sub(r"\\\\\n&\\qquad (\\qquad )?\{\}", "", latex)
        latex = re.sub(r"\\(begin|end)\{aligned\}|(\\phantom\{)?\\text\{where \}\}?|&", "", latex)
        latex = re.sub(r"\\approx .* \\text\{ \(exactly \} (.*) \\text\{\)\}", r"= \1", latex)
        formula, *definitions = latex.split("\\\\\n")
        self.values = dict(values)
        for name, text in (definition.split("=") for definition in definitions):
            self.values[name.strip()] = self.read(text)
        self.value = self.read(formula)

    def read(self, text):
        text = re.sub(r"\\left|\\right|\\cdot", "", text.replace(r"\left|", "<").replace(r"\right|", ">"))
        self.tokens = [*re.findall(r"[zc]_\{\d+\}|\\[a-z]+|\\[{}]|\d+|\S", text), "end"]
        self.in_bars = False
        value = self.sum()
        assert self.tokens == ["end"]
        return value

    def sum(self):
        total = 0 if self.tokens[0] == "-" else self.product()
        while self.tokens[0] in "+-":
            total += self.product() if self.tokens.pop(0) == "+" else -self.product()
        return total

    def product(self):
        value = 1
        while self.tokens[0] not in ["end", r"\}", *"+-)}>,", *"|" * self.in_bars]:
            factor = self.atom()
            if self.tokens[0] == "^":
                self.tokens.pop(0)
                factor **= self.atom()
            value *= factor
        return value

    def atom(self):
        token = self.tokens.pop(0)
        if token in ("(", "{", "<", "|", r"\{"):
            outer, self.in_bars = self.in_bars, token == "|"
            listed = [self.sum()]
            while self.tokens.pop(0) == ",":
                listed.append(self.sum())
            self.in_bars = outer
            return listed if token == r"\{" else abs(listed[0]) if token in "<|" else listed[0]
        if token == r"\frac":
            return self.atom() / self.atom()
        functions = {r"\sigma": en.relu, r"\max": max, r"\min": min}
        if token in functions:
            return functions[token](self.atom())
        return Fraction(token) if token.isdigit() else self.values[token]


def combinations(parts):
    return st.one_of(
        st.builds(lambda a, b: a + b, parts, parts),
        st.builds(lambda a, b: a - b, parts, parts),
        st.builds(lambda a, b: a * b - a, parts, parts),
        st.builds(lambda a, b: a / (1 + b**2), parts, parts),
        st.builds(lambda a, k: k * a**3 + k, parts, strategies.rationals(-3, 3)),
        st.builds(lambda a, k: en.minimum(k * a, k), parts, strategies.rationals(-3, 3)),
        st.builds(en.maximum, parts, parts, parts),
        parts.map(abs),
        parts.map(en.relu),
    )


@given(st.recursive(st.sampled_from([x, y, -x, 1 - y, y / 3]), combinations, max_leaves=25))
@example(abs(x) * abs(y) * 2 / (x * x + 1) - 3 * (1 / (1 + y * y)))
@example(sum(k * abs(x - Q(k, 7)) for k in range(40)) * y)
@example(Q(110700895, 1549337740694637248512) * (x**3 + 1))
def test_the_printed_formula_has_the_value_of_the_expression(f):
    for a, b in [(Q(2, 3), Q(-5, 7)), (Q(-9, 4), Q(3))]:
        assert Reader(en.to_latex(f), {"x": a, "y": b}).value == f.at({x: a, y: b})


@pytest.mark.parametrize(
    ("thing", "latex"),
    [
        (abs(x + y) / 2, r"\frac{|x + y|}{2}"),
        (2 * x * (x + y) ** 3, r"2 x \cdot (x + y)^{3}"),
        (1 - en.relu(x) / tau, r"1 - \frac{\sigma(x)}{\tau}"),
        (en.maximum(x, y, 1), r"\max\{x, y, 1\}"),
        (en.sin(en.pi * x) + en.sqrt(y), r"\sin(\pi x) + \sqrt{y}"),
        (en.power(x, n + 1), r"x^{n + 1}"),
        (Q(-3, 2**40), r"-\frac{3}{2^{40}}"),
        ([x >= 0, x < 1], r"0 \le x < 1"),
        (en.implies(x >= 1, x != y), r"x \ge 1 \implies x \ne y"),
        (en.some(xs, lambda t: t < x), r"\exists t \in \mathrm{xs} \colon t < x"),
        (en.box({x: (0, 1), y: (0, 1), tau: (1, None)}), r"x, y \in [0, 1],\; \tau \in [1, \infty)"),
        (en.Enclosure(Q(1, 3), Q(2, 3)), r"[0.333,\, 0.667]"),
    ],
)
def test_formulas_read_as_in_a_paper(thing, latex):
    assert en.to_latex(thing) == latex


def test_sums_products_and_quantifiers():
    h, j = en.any_function("h"), en.integer("j")
    claim = en.total(en.upto(n), lambda i: h(i) - 1) * x + y * en.product_of(xs) <= en.floor(4**-n) + j
    assert en.to_latex(claim, on=en.for_all(lambda t: h(t) > 0)).splitlines()[1:3] == [
        r"&{\left(\sum_{i = 0}^{n - 1} (h(i) - 1)\right)} x + y \prod_{i = 0}^{\mathrm{len}(\mathrm{xs}) - 1} "
        r"\mathrm{xs}_{i} \le \lfloor 4^{-n}\rfloor  + j \\",
        r"&\qquad {}\text{for } x, y \in \mathbb{R},\; j \in \mathbb{Z},\; n \in \mathbb{N}_{0},\; "
        r"\text{finite real sequences } \mathrm{xs},\; h \colon \mathbb{R}^{1} \to \mathbb{R} "
        r"\text{ with } \forall t \in \mathbb{R} \colon h(t) > 0",
    ]


def test_a_recurrence_is_printed_once_and_not_unrolled():
    latex = en.to_latex(c.gate(x, y, 1000))
    assert latex.count("f_{1000}") == 2
    assert latex.count("f_{k + 1}(t) =") == 1


def test_shared_parts_keep_the_text_linear():
    f = x
    for _ in range(2000):
        f = c.tooth(f)
    assert len(en.to_latex(f)) < 2000 * 130


def test_our_letters_give_way_to_the_users():
    z, sigma = en.variables("z1 sigma")
    latex = en.to_latex(en.relu(inner := c.tooth.__wrapped__(z + sigma) + x * y) * inner)
    assert r"w_{1} = 2 \mathrm{ReLU}(z_{1} + \sigma)" in latex


@given(st.text(min_size=1))
@example(r"}\input{file}$%")
@example("<b>&\n#_^~")
def test_names_stay_text(name):
    latex = en.to_latex(en.variable(f"!{name}"))
    rest = re.sub(r"\\texttt\{[^\\{}$&#%_^~<>\n]+\}|\\[{}$&#%_]|\{(\\[A-Za-z]+|[<>|])\}", "", latex)
    assert rest == "{}"
    assert r"\input" not in latex


def test_different_names_look_different():
    names = [en.variable(name) for name in ["x1", "x_1", "tau", "τ", "2"]]
    assert len(set(en.to_latex(sum(names) + 2).split(" + "))) == 6


def test_small_matrices_are_exact_and_large_ones_abbreviated():
    small = en.Net.from_layers([([[1, Q(-1, 2)]], [3])])
    assert r"W_{1} &= \begin{pmatrix} 1 & -\frac{1}{2} \end{pmatrix}" in en.to_latex(small)
    large = en.Net.from_layers([(np.full((30, 12), math.pi), None)])
    assert r"\approx \begin{pmatrix} 3.142 & 3.142 & 3.142 & \cdots & 3.142" in en.to_latex(large)
    assert r"\mathbb{Q}^{30 \times 12}" in en.to_latex(large)
    assert en.to_latex(large, max_size=30, digits=None).count(r"\frac{884279719003555}{2^{48}}") == 360


def test_a_huge_block_of_bumps_shows_its_shapes():
    net = c.spike_interpolant(np.arange(12_000).reshape(-1, 20), np.ones(600))
    assert r"\end{pmatrix} \in \mathbb{Q}^{24000 \times 20}" in en.to_latex(net)


def test_results():
    assert en.to_latex(en.prove(x <= 1, on=unit)) == (
        r"\textbf{Proved:}\quad x \le 1 \quad \text{for } x \in [0, 1]"
    )
    assert r"\text{ at } x = \sqrt{2}" in en.to_latex(en.prove(x * x != 2, on=x >= 0))
    assert "time limit" in en.to_latex(en.prove(en.sin(x) <= 1, timeout=1e-9))
    assert r"\max_{x \in [0, 1]} \bigl(x - x^{2}\bigr) = \frac{1}{4}" in en.to_latex(
        en.maximize(x - x**2, on=unit)
    )
    assert en.to_latex(en.minimize(x)) == r"\inf_{x \in \mathbb{R}} x = -\infty"


@pytest.mark.parametrize(
    ("thing", "options", "message"),
    [
        ("x", {}, "got str"),
        (0.1, {}, "rounded"),
        (unit, {"on": unit}, "leave it out"),
        (x, {"max_size": 1}, "at least"),
    ],
)
def test_bad_input(thing, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        en.to_latex(thing, **options)
