"""Lin, Wang and Zhou, Lemma 4, with its constants made explicit.

On [-1, 1]^l, a chain of l - 1 gates of n steps is within (l - 1) 4^(-n-1) of the product of its
factors, and is 0 if a factor is. `c.product` takes the least n that makes this at most nu,
so the paper's log(1/nu) is n here.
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

l = rest.length + 1  # noqa: E741
size = en.architecture(chain).within(depth=(l - 1) * (n + 1), width=2 * l + 4, max_weight=4, on=l >= 2)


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


if __name__ == "__main__":
    en.report("Lemma 4: error at most (l - 1) 4^(-n-1)", bound)
    en.report("Lemma 4: zero if a factor is", zero)
    en.report("Lemma 4: depth <= (l - 1)(n + 1), width <= 2l + 4, weights <= 4, for n ~ log4(l / nu)", size)
    nets = [saved_net(count, en.Q(1, 2**bits)) for count in (2, 3, 8) for bits in (3, 10, 100)]
    en.report("Lemma 4: saved nets, nu = 2^-3, 2^-10, 2^-100", [for_net(*pair) for pair in nets])
