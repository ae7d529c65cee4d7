"""The search for proofs and counterexamples. Nothing here is trusted.

- `cell_search.py`: few variables, and sharp polynomial bounds. It gives the rule `cells`.
- `bounding/`: trained nets on a box, by the rule `bounds`. `turns.py` picks among its searches.
- `slopes/`: two nearly equal nets, or one net at two points, by the rules `twins` and `slopes`.
- `splitting.py`: any dimension, ties, whole numbers and products. It learns clauses over `simplex.py` and
  `nonlinear.py`.
- `citing.py`, `lemmas.py`, `applications.py`, `quantifiers.py`: where lemmas and hypotheses apply.
- `induction/`: loops. It guesses invariants from exact samples, then proves them.
- `termwise/`: sums, products and extremes in any dimension, under conditions on their items.
- `smooth/`, `integrating/`: smooth functions; integrals.
- `rolling/`: a deep expression or net that repeats a step.
- `errors/`: composed blocks, each near a polynomial.
- `refuting/`: claims that first fail at a large size, and where a proof stops.
- `elaboration/`: a finished proof in the kernel's own rules, on its way to Lean.
- `squashing/`: a net's final Softmax or the like, by conditions on its logits that are refined at each false alarm.
- `jumps.py`, `reductions.py`: step functions, one side at a time, and irrational ends, by rational ones.
"""
