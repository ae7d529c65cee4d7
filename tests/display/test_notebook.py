from xml.etree import ElementTree

import exactnets as en

(x,) = en.variables("x")
unit = en.box({x: (0, 1)})


def test_formulas_domains_nets_and_enclosures_show_as_math():
    for thing in (abs(x), x <= 1, unit, en.Net.from_expr(abs(x), [x]), en.Enclosure(en.Q(1), en.Q(2))):
        assert thing._repr_latex_() == f"$$\n{en.to_latex(thing)}\n$$"


def test_a_huge_formula_falls_back_to_text():
    assert sum(en.relu(x - k) for k in range(2000))._repr_latex_() is None


def test_names_stay_text_in_html():
    name = "<i>$a$ & b</i>"
    odd = en.variable(name)
    for answer in (en.prove(odd < 1, on={odd: (0, 1)}), en.maximize(odd, on={odd: (0, 1)})):
        card = ElementTree.fromstring(answer._repr_html_())
        assert {element.tag for element in card.iter()} == {
            "div",
            "strong",
            "table",
            "tr",
            "th",
            "td",
            "code",
        }
        assert f'"{name}" = 1' in [code.text for code in card.iter("code")]


def test_each_verdict_shows_what_comes_with_it():
    assert ">proved<" in en.prove(x <= 1, on=unit)._repr_html_()
    assert "time limit" in en.prove(en.sin(x) <= 1, timeout=1e-9)._repr_html_()
    assert "approached at" in en.maximize(x, on=x < 1)._repr_html_()
    assert "lies in" in en.maximize(en.sin(x), on=unit)._repr_html_()
    assert "unbounded" in en.maximize(x)._repr_html_()
