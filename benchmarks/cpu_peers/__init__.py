"""The CPU back end beside the quickest libraries that do the same work."""
