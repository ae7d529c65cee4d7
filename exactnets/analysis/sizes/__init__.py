"""Bounds, for all sizes at once, on the net that `Net.from_expr` lays out.

They follow from how an expression is built, and from four facts about `nets/flattening.py` and `nets/layering.py`:

1. Each ReLU's argument, and each output, is a *row*: a sum over *sources*, which are inputs and units. Equal rows
   are one unit, a row with no source is a constant, and a unit that no output needs is left out.
2. A unit's *level*, its layer, is one more than the highest level among its sources. Inputs have level 0.
3. Layer t carries, for each row that is not yet complete, the part of it over sources below t. Parts that are
   multiples of one another cost two units together at most, or one if they are a single unit.
4. Carrying makes no weight larger than the row's largest, but a channel's own weights may be up to 2.

Terms may cancel and units coincide, at some sizes or for some data. That only removes units, but it can move later ones
to earlier layers. So two units count as lying in different layers only where `forms.py` rules it out.
"""
