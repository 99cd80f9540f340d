"""Answering many images: listing them, resuming, and spreading them over Ray."""
