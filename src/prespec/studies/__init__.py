"""The four published studies, written as a user would write them."""
