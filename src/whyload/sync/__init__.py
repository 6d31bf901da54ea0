"""`whyload sync`: make the project's own files reach more harnesses from where they are."""
