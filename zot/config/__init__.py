"""What the user has chosen: options, the files in zot's home, and the instructions for the model."""
