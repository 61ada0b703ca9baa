"""Front ends. Each only sends commands to an agent and reads its events."""
