"""The nets of Lin, Wang and Zhou, as plain functions from expressions to expressions."""

from exactnets.constructions import gallery
from exactnets.constructions.bad_minima import cn_net, thin_interpolant
from exactnets.constructions.bumps import bump, bump_level, psi, psi_at_node, spike, trapezoid
from exactnets.constructions.cones import separation_radius, signed_cones
from exactnets.constructions.gates import chain, gate, product, product_steps, square, squaring, tooth
from exactnets.constructions.interpolant import spike_interpolant
from exactnets.constructions.padding import identity, pad
from exactnets.constructions.phi import Phi
from exactnets.constructions.shallow import broken_line, shallow_interpolant
from exactnets.constructions.students import product_student
from exactnets.constructions.taylor import Approximant, taylor_interpolant, taylor_net

__all__ = [
    "Approximant",
    "Phi",
    "broken_line",
    "bump",
    "bump_level",
    "chain",
    "cn_net",
    "gallery",
    "gate",
    "identity",
    "pad",
    "product",
    "product_steps",
    "product_student",
    "psi",
    "psi_at_node",
    "separation_radius",
    "shallow_interpolant",
    "signed_cones",
    "spike",
    "spike_interpolant",
    "square",
    "squaring",
    "taylor_interpolant",
    "taylor_net",
    "thin_interpolant",
    "tooth",
    "trapezoid",
]
