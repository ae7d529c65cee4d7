"""After Shen, Yang, Zhang 2021 (Neural network approximation: three hidden layers are enough).
Any number of bits are stored in one weight a = 0.b_0 b_1 ...; two floor units read bit j back.
"""

import exactnets as en


def store(bits):
    return en.total(en.upto(bits.length), lambda i: bits[i] / 2 ** (i + 1))


def read(a, j):
    return en.floor(2 ** (j + 1) * a) - 2 * en.floor(2**j * a)


bits, j = en.sequence("bits"), en.size("j")

claim = read(store(bits), j) == bits[j]
on = [en.every(bits, lambda b: (b == 0) | (b == 1)), j < bits.length]
expected = "proved"
