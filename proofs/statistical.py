"""The statistical statements of Lin, Wang and Zhou, Section III.

They bound expectations over random samples, which no certificate here expresses, so each is measured on one
small seeded sample. `exactnets experiment rates` and `exactnets experiment lemma2` measure them at length.
"""

import exactnets as en
from exactnets.experiments import lemma2, rates

SIZES = (256, 1024, 4096)

risks = [lemma2.measure(m, seed=[0]) for m in (32, 256)]
least = min(risk[net] for risk in risks for net in ("student", "spike", "floor"))
are_minima = all(risk["misfit"] <= 1e-8 for risk in risks)
scope = f"m = 32 and 256: every global minimum has a risk of {least:.2f} or more, against 1/6"
en.report(
    "Lemma 2: (12), some distribution defeats every interpolant",
    en.Evidence("measured", scope, holds=are_minima and least >= lemma2.LOWER_BOUND),
)

STATEMENTS = {
    "smooth": "Theorem 3: (15), smooth targets",
    "additive": "Theorem 4: (17), generalised additive models",
    "sparse": "Theorem 5: (19), (20), spatially sparse targets",
}
summaries = []
for name, statement in STATEMENTS.items():
    target = rates.TARGETS[name]
    found = rates.summarise(target, [rates.measure(target, m, seed=[0, 0]) | {"m": m} for m in SIZES])
    summaries.append(found)
    scope = (
        f"one target, m = {SIZES[0]} to {SIZES[-1]}: the student's risk has slope {found['student']:.2f}, "
        f"against {target.slope:.2f} + {rates.SLOPE_TOLERANCE} at most; the upper bound's exponent only"
    )
    en.report(statement, en.Evidence("measured", scope, holds=found["agrees"]))

good = sum(found["agrees"] and found["fits common widths"] for found in summaries)
scope = f"{good} of those 3 have their rate within the widths 9m, 2m, then log2 m layers of log2 m"
en.report("Corollary 1: one architecture for all three", en.Evidence("measured", scope, holds=good == 3))
