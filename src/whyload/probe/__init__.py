"""Run a real harness against a scripted model, and compare what it sends with the prediction."""
