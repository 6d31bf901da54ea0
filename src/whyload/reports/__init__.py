"""Reports: views of traces, as data."""
