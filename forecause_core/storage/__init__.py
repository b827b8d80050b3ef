"""What is kept on disk: the cache, saved analyses, projects and links."""
