"""What a new workspace and a new study start from."""
