"""Lin, Wang and Zhou, (35).

The function psi of (34) is 1 for |t| <= 1, 0 for |t| >= 2, and 2 - |t| between.
"""

import exactnets as en
from exactnets import constructions as c

(t,) = en.variables("t")
psi = c.psi(t)

claims = [
    en.implies(abs(t) <= 1, psi == 1),
    en.implies(abs(t) >= 2, psi == 0),
    en.implies((abs(t) > 1) & (abs(t) < 2), psi == 2 - abs(t)),
]
en.report("(35): on the whole line", en.prove(claims))
