"""Programs that bring a platform's public writings to a topic or a folder, for the service to read."""
