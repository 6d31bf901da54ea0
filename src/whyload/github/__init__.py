"""What the Action needs of GitHub: the event, the base that follows from it, and the API."""
