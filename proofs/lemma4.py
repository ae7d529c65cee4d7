"""Lin, Wang and Zhou, Lemma 4, with its constants made explicit.

On [-1, 1]^l, a chain of l - 1 gates of n steps is within (l - 1) 4^(-n-1) of the product of its
factors, and is 0 if a factor is. `c.product` takes the least n that makes this at most nu.
"""

from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import exactnets as en
from exactnets import constructions as c

u, n, rest = en.variable("u"), en.size("n"), en.sequence("rest")
chain, product = c.chain(u, rest, n), u * en.product_of(rest, lambda t: t)
cube = en.box({u: (-1, 1)}).where(en.every(rest, lambda t: abs(t) <= 1))

bound = en.prove([abs(chain - product) <= rest.length * 4 ** (-n - 1), abs(chain) <= 1], on=cube)
zero = en.prove(en.implies((u == 0) | en.some(rest, lambda t: t == 0), chain == 0), on=cube)


def saved_net(factors, nu):
    us = en.variables("u", factors)
    with TemporaryDirectory() as folder:
        en.Net.from_expr(c.product(us, nu), inputs=us).save(Path(folder) / "gate.json")
        return en.load(Path(folder) / "gate.json"), nu


def for_net(net, nu):
    us = en.variables("u", net.n_inputs)
    values = {u: us[0], rest: us[1:], n: c.product_steps(len(us), nu)}
    claims = [abs(net(*us) - prod(us)) <= nu, en.implies(en.some(us, lambda t: t == 0), net(*us) == 0)]
    return en.prove(claims, on=en.box(dict.fromkeys(us, (-1, 1))), using=[bound.at(values), zero.at(values)])


def size_of(net, nu):
    gates = net.n_inputs - 1
    log4 = (int((gates / nu) ** gates).bit_length() - 1) // 2  # Rounded down, as a depth is whole.
    return en.architecture(net).within(depth=gates + log4, width=2 * net.n_inputs + 2, max_weight=4)


if __name__ == "__main__":
    en.report("Lemma 4, error at most (l - 1) 4^(-n-1)", bound)
    en.report("Lemma 4, zero if a factor is", zero)
    nets = [saved_net(factors, en.Q(1, 2**bits)) for factors in (2, 3, 8) for bits in (3, 10, 100)]
    en.report("Lemma 4, saved nets, nu = 2^-3, 2^-10, 2^-100", [for_net(*pair) for pair in nets])
    sizes = [size_of(*pair) for pair in nets]
    en.report("Lemma 4, depth <= (l-1)(1 + log4((l-1)/nu)), width <= 2l+2, weights <= 4", sizes)
