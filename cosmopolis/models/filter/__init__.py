"""The `filter` navigator: a hidden Markov model of the position on a route."""
