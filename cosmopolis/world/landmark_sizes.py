"""The upright cylinder that encloses each landmark, for measures that have no access to its mesh."""

from cosmopolis.world.city import City
from cosmopolis.world.landmarks import compute_landmark_radius

FULL_SCALE_RADIUS = 0.65
"""The footprint radius in metres at which the sizes below hold."""
OBJECT_SIZES = {
    "lamppost": (0.92, 4.3),
    "clock": (0.79, 4.1),
    "phone box": (0.69, 2.8),
    "tree": (0.94, 4.3),
    "statue": (0.71, 3.4),
    "fountain": (0.65, 2.9),
    "postbox": (0.65, 2.2),
    "obelisk": (0.65, 4.6),
    "fir tree": (0.7, 4.3),
    "palm tree": (0.95, 3.9),
    "cactus": (0.66, 3.2),
    "traffic light": (0.65, 3.7),
    "signpost": (0.98, 3.7),
    "flagpole": (1.29, 4.6),
    "well": (1.02, 3.0),
    "barrels": (0.65, 2.1),
    "snowman": (0.87, 3.0),
    "globe": (0.72, 3.0),
    "parasol": (0.93, 3.0),
    "bell": (0.81, 3.0),
    "birdhouse": (0.78, 3.5),
    "chess king": (0.65, 3.5),
    "windmill": (1.02, 3.8),
    "lighthouse": (0.65, 4.0),
    "rocket": (0.65, 4.0),
    "toadstool": (0.89, 2.7),
    "hydrant": (0.65, 2.1),
    "traffic cone": (0.65, 2.4),
}
"""The radius and the height in metres of each object of the catalogue."""
POSTER_SIZE = (1.12, 4.5)
"""That of the stand of a bundled poster, a pattern or a user's picture."""
MODEL_SIZE = (FULL_SCALE_RADIUS, 3.8)
"""The most that a user's model takes up on its base."""


def compute_landmark_size(city: City, landmark: str) -> tuple[float, float]:
    """Return the radius and the height of `landmark` in `city`, in metres."""
    is_model = landmark.lower().endswith((".gltf", ".glb"))
    radius, height = OBJECT_SIZES.get(landmark, MODEL_SIZE if is_model else POSTER_SIZE)
    scale = compute_landmark_radius(city) / FULL_SCALE_RADIUS
    return scale * radius, scale * height
