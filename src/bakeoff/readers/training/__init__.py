"""Training runs, from the files that trainers and trackers write."""
