"""Fitting the comparer, on scenes that are ray traced while it learns. It runs on a GPU if there is one."""
