"""Give the Action its event, the base that follows from it, and GitHub's API."""
