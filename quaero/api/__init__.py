"""The HTTP API: a module for each subject, each with a `router` that `urls.py` mounts."""
