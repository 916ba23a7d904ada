"""One multiset of sentences in several orders, and what each order does to an autoencoder."""
