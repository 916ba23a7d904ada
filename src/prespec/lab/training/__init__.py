"""One trainer for every study."""
