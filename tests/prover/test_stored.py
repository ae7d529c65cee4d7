"""Digits stored in one number and read back: each lemma is proved with no hint, beside a false twin."""

import pytest

import exactnets as en

digits, j = en.sequence("digits"), en.size("j")


def stored(base):
    return en.total(en.upto(digits.length), lambda i: digits[i] / base ** (i + 1))


def domain(*allowed):
    return [en.every(digits, lambda d: en.any_of(d == value for value in allowed)), j < digits.length]


def floors_read_a_ternary_digit(largest):
    read = en.floor(3 ** (j + 1) * stored(3)) - 3 * en.floor(3**j * stored(3))
    return read == digits[j], domain(0, 1, largest)


def a_shift_register_reads_a_digit(largest):
    def step(rest, digit):
        return 5 * rest - en.floor(5 * rest), en.floor(5 * rest)

    return en.recurrence((stored(5), 0), step).after(j + 1)[1] == digits[j], domain(0, 2, largest)


@pytest.mark.parametrize(
    ("state", "right", "wrong"), [(floors_read_a_ternary_digit, 2, 3), (a_shift_register_reads_a_digit, 4, 5)]
)
def test_a_lemma_is_proved_and_its_false_twin_refuted(state, right, wrong):
    claim, on = state(right)
    assert en.prove(claim, on=on).certificate.proves(claim, on=on)
    claim, on = state(wrong)
    assert en.prove(claim, on=on).status == "refuted"
