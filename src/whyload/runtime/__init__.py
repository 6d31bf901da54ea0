"""Activate: decide how much of a project's skills enters each turn."""
