"""The street graph and its contents: routes, landmarks, walls and movie paths."""
