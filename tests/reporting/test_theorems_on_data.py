"""The scripts' theorems about any data are not vacuous: with a condition dropped or a constant changed, they fail."""

import pytest

import exactnets as en
from exactnets.reporting import scripts

PROOFS = scripts.bundled()[0].parent


class Stopped(Exception):
    pass


CHANGES = [
    ("lemma1.py", "en.implies(j <= k, ", "en.implies(j <= k + 1, "),
    ("proposition1.py", "apart(3 * tau)", "apart(tau)"),
    ("proposition1.py", "~near(x, X[j], 3 * tau / 2, d)", "~near(x, X[j], tau, d)"),
    ("theorem6.py", "on=[tau > 0, apart, ", "on=[tau > 0, "),
    ("theorem6.py", "abs(y[j]) + C + error", "abs(y[j]) + error"),
    ("lemma7.py", ">= 2 * q", ">= q / 2"),
    ("lemma7.py", "dist(x, z) / q]", "dist(x, z) / (2 * q)]"),
]


@pytest.mark.parametrize(("script", "old", "new"), CHANGES)
def test_a_changed_theorem_is_refuted(monkeypatch, script, old, new):
    def prove(*arguments, original=en.prove, **options):
        if (result := original(*arguments, timeout=20, **options)).status != "proved":
            raise Stopped(result.status)
        return result

    monkeypatch.syspath_prepend(PROOFS)
    source = (PROOFS / script).read_text(encoding="utf-8")
    assert source.count(old) == 1
    # A theorem about any metric fails if it does on the line.
    monkeypatch.setattr(en, "any_function", lambda *_: lambda r, s: abs(r - s))
    monkeypatch.setattr(en, "prove", prove)
    monkeypatch.setattr(en, "report", lambda *_, **__: None)
    with pytest.raises(Stopped, match="refuted"):
        exec(source.replace(old, new), {"__name__": "__main__"})
