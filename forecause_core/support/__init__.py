"""Errors, progress, threads, memory and child processes."""
