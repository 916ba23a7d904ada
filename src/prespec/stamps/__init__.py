"""Evidence of when: an authority's timestamps on locks, and seeds drawn from a later beacon."""
