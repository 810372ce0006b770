"""The bases of landmarks. Each fills the circular footprint that the participant collides with."""

import numpy as np

from cosmopolis.render.mesh import Colour, Mesh
from cosmopolis.render.solids import make_revolution

RADIUS = 0.65
"""The footprint radius in metres at which all landmarks are modelled."""
GRANITE, SAND = (176, 172, 166), (214, 196, 160)


def build_plinth(height: float = 0.3, colour: Colour = GRANITE) -> Mesh:
    return make_revolution([(RADIUS, 0), (RADIUS, height), (0, height)], np.outer((0.7, 1, 1), colour), 16)


def build_planter() -> Mesh:
    clay = (184, 108, 72)
    pot = make_revolution([(0.58, 0), (0.62, 0.48), (RADIUS, 0.48), (RADIUS, 0.58), (0.56, 0.58), (0.56, 0.52)], clay)
    return pot + make_revolution([(0.56, 0.52), (0, 0.52)], (70, 52, 40))


def build_pedestal(height: float) -> Mesh:
    profile = [(0.44, 0.3), (0.44, 0.42), (0.36, 0.48), (0.36, height - 0.14), (0.45, height - 0.08), (0.45, height)]
    return build_plinth() + make_revolution([*profile, (0, height)], SAND, 4)
