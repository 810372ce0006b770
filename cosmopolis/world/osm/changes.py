"""The account of what an import dropped, merged or added."""

from collections import Counter
from enum import Enum


class Change(Enum):
    """Each value completes a line that ends with the count."""

    CLIPPED_WAYS = "Cut streets at nodes that the file lacks"
    CROPPED_WAYS = "Cut streets at the edge of the bounding box"
    ISLANDS = "Dropped groups of streets that do not connect to the largest group"
    ISLAND_METRES = "Metres of street in those groups"
    CROSSINGS = "Added junctions where streets cross without one, as at a bridge"
    ROUNDABOUTS = "Replaced roundabouts by one junction each"
    CLOSE_JUNCTIONS = "Merged junctions into a close neighbour"
    PARALLEL_STREETS = "Merged dual carriageways and other close parallel streets"
    CONTACTS = "Joined streets that were too close for a house between them"
    FORKS = "Moved narrow forks to where their streets part"
    SLIVERS = "Removed blocks that were too narrow for a house"
    SHORT_DEAD_ENDS = "Dropped short dead ends"
    SHORTENED_DEAD_ENDS = "Shortened dead ends that ran into another street"
    UNRESOLVED_STREETS = "Dropped streets that still overlapped another"
    NARROWED_STREETS = "Narrowed streets to leave a wall between them"
    EXTRA_NODES = "Added intersections on loops and on streets that join the same two junctions"
    BROKEN_BUILDINGS = "Dropped buildings with an incomplete outline"
    DISTANT_BUILDINGS = "Dropped buildings that are out of sight of every street"
    TRIMMED_BUILDINGS = "Cut back buildings that stood on a street or on another building"
    COVERED_BUILDINGS = "Dropped buildings of which too little was left"
    ESTIMATED_HEIGHTS = "Gave the median height to buildings without a height or a number of levels"


type ChangeCounts = Counter[Change]


def describe_changes(counts: ChangeCounts) -> list[str]:
    """Return one line for each kind of change that occurred."""
    return [f"{change.value}: {counts[change]:,}" for change in Change if counts[change]]
