"""The load model: a file tree, a harness and a scenario in, a trace out."""
