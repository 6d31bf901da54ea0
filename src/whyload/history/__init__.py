"""Each harness's always-on cost over the commits of a repository."""
