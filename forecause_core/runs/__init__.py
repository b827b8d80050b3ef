"""The cache, and fits that run in a worker process."""
