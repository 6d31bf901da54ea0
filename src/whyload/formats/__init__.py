"""File formats and pattern dialects, with no knowledge of any one harness."""
