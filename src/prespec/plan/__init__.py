"""Study files, the claim language and the resolved plan."""
