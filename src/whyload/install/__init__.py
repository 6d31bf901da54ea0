"""Materialize: turn a closure of packages into a plan of files, and keep the record of it."""
