"""Running a detector over images and video, and writing what it finds."""
