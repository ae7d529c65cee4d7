import numpy as np
import pytest

import exactnets as en
from exactnets.reporting.mathml import mathml_lines
from exactnets.reporting.page import page
from exactnets.reporting.rows import make_row

x, n, xs = en.variable("x"), en.size("n"), en.sequence("xs")
net = en.Net.from_layers([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])
WHOLE = r"n \in \mathbb{N}_{0}"


@pytest.mark.parametrize(
    ("claim", "scope"),
    [
        ([net(x) <= 2, n >= 0], "listed nets only"),
        (net(x) <= 2 + n, "listed nets only"),
        ([abs(x) <= 2, n >= 0], "as stated"),
        (en.implies(n >= 0, abs(x) <= 2), "as stated"),
        (en.implies(x > 1, [abs(x) <= 2, n >= 0]), "as stated"),
        (n / x >= 0, "all sizes: n"),
        ([n <= n * n, en.power(2, n) >= 1], "all sizes: n"),
    ],
)
def test_all_sizes_is_said_only_if_every_part_has_them(claim, scope):
    assert make_row("", en.prove(claim, on={x: (1, 2)})).scope.startswith(scope)


def test_evidence_holds_only_when_told_so():
    for holds in ([False], "no", lambda: False, x <= 1):
        with pytest.raises(TypeError, match="holds="):
            en.Evidence("measured", "once", holds)
    untold = en.Evidence("computed", "once")
    assert not untold.holds and make_row("", untold).verdict == "failed"
    told = [en.Evidence("measured", "once", holds) for holds in (np.True_, np.False_, en.prove(x < x))]
    assert [make_row("", evidence).verdict for evidence in told] == ["measured", "failed", "failed"]
    citation = en.Evidence("cited", "a book")
    assert not citation.holds and make_row("", citation).verdict == "cited"


def test_a_prime_is_set_at_full_size():
    (line,) = mathml_lines("u' + f'_{k}")
    assert line.count("<mi>′</mi></mrow>") == 2 and "msup" not in line and "<msub>" in line


def test_every_view_gives_every_sort(tmp_path):
    result = en.prove([n <= n * n, xs.length >= 0, x <= abs(x)])
    for sort in (WHOLE, r"x \in \mathbb{R}", r"\text{finite real sequences } \mathrm{xs}"):
        assert sort in en.to_latex(result)
    assert WHOLE in en.to_latex(n <= n * n) and WHOLE in en.to_latex(en.prove(n >= 1, on=n > 0))
    assert "real x; whole numbers n &gt;= 0; finite sequences of reals xs" in result._repr_html_()
    (script := tmp_path / "script.py").write_text("")
    shown = page([(script, "", [(make_row("", result), 0.0)])], {})
    assert "ℕ" in shown and "ℝ" in shown
