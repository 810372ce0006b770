"""The frame loop and the phases that it steps, for participants and autopilots alike."""
