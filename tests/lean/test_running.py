import time

import psutil
import pytest

from exactnets.lean.exporting import run_all
from exactnets.lean.running import SETTING, Lean

ENDING = "\n#print axioms claim_holds\n"
LONG = "a" * 150  # Lean then breaks its list of axioms into lines.
ENDLESS = "#eval IO.sleep 1000000"


def test_the_standard_axioms_are_accepted(run_lean):
    outcome = run_lean(
        f"namespace ExactNets\ntheorem claim_holds (P : Prop) : P ∨ ¬P := Classical.em P{ENDING}"
    )
    assert (outcome.verdict, outcome.axioms) == ("accepted", ("propext", "Classical.choice", "Quot.sound"))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"theorem claim_holds : 1 = 2 := sorry{ENDING}", "sorry"),
        (f"theorem idle : 1 = 2 := sorry\ntheorem claim_holds : 1 = 1 := rfl{ENDING}", "sorry"),
        (f"set_option warn.sorry false\ntheorem claim_holds : 1 = 2 := sorry{ENDING}", "sorryAx"),
        (f"theorem claim_holds : 2 ^ 9 = 512 := by native_decide{ENDING}", "further axioms"),
        (f"axiom {LONG} : False\ntheorem claim_holds : True = False := propext {LONG}.elim{ENDING}", LONG),
        (f"theorem idle : 1 = 2 := rfl\ntheorem claim_holds : 1 = 1 := rfl{ENDING}", "line 2"),
        ("theorem claim_holds : 1 = 1 := rfl", "#print axioms"),
        ("theorem other : 1 = 1 := rfl\n#print axioms other", "#print axioms"),
    ],
    ids=["sorry", "idle sorry", "silent sorry", "native", "axioms", "error", "no line", "another line"],
)  # fmt: skip
def test_anything_less_is_rejected(run_lean, text, reason):
    outcome = run_lean(f"namespace ExactNets\n{text}")
    assert outcome.verdict == "rejected" and reason in outcome.reason


def test_an_axiom_cannot_pass_for_a_standard_one(run_lean):
    text = f"namespace ExactNets\naxiom Quot.sound : False\ntheorem claim_holds : 1 = 2 := Quot.sound.elim{ENDING}"
    assert run_lean(text).verdict == "rejected"


def leans():
    return [child for child in psutil.Process().children(recursive=True) if "--json" in child.cmdline()]


def test_the_time_limit_ends_lean(lean, saved):
    start = time.monotonic()
    (outcome,) = run_all(lean, [saved(ENDLESS)], 0.3)
    assert outcome.verdict == "undecided" and "0.3 s" in outcome.reason
    assert time.monotonic() - start < 3 and not leans()


def test_ctrl_c_ends_lean(lean, saved):
    def interrupt():
        if leans():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lean.run(saved(ENDLESS), interrupt)
    assert not leans()


@pytest.mark.parametrize(
    ("setting", "cause"), [("", "not found"), ("nowhere", "no program"), ("/bin/echo", "not a working")]
)
def test_without_lean_the_error_says_how_to_install_it(monkeypatch, tmp_path, setting, cause):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv(SETTING, setting)
    with pytest.raises(ValueError, match=f"{cause}.*conda-forge lean4="):
        Lean.find()
