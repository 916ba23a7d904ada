"""A module for each kind of page: which sections it holds, and in what order."""
