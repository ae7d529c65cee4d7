"""Siegelmann and Sontag 1995 (On the computational power of neural nets), stacks coded in base 4.
For a stack of any height, saturated linear units pop j times and then read item j exactly.
"""

import exactnets as en
from exactnets import relu


def sat(t):
    return relu(t) - relu(t - 1)


def code(bits):
    return en.total(en.upto(bits.length), lambda i: (2 * bits[i] + 1) / 4 ** (i + 1))


def top(q):
    return sat(4 * q - 2)


def pop(q):
    return sat(4 * q - 2 * top(q) - 1)


bits, j = en.sequence("bits"), en.size("j")

claim = top(en.recurrence(code(bits), pop).after(j)) == bits[j]
on = [en.every(bits, lambda b: (b == 0) | (b == 1)), j < bits.length]
expected = "proved"
