"""Navigation models: their equations, simulation and inference."""
