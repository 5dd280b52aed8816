"""The review desk: pages for people and a JSON API for programs, both behind a login."""
