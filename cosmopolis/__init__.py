"""Navigation experiments in virtual towns, mazes and arenas, from design to fitted Bayesian navigator."""

import lazy_loader

# Python binds a subpackage to its parent when it is first imported. Importing the empty `replay` package here and
# deleting that binding leaves the name to the public function `replay`.
import cosmopolis.replay

del globals()["replay"], cosmopolis

# The public names are listed in __init__.pyi and imported on first use, so that a command loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
