"""From tracks to decisions, measures and tables."""
