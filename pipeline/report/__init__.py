"""The page that tells what a model does well, what it gets wrong, and what to try next."""
