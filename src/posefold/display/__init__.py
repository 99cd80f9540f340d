"""Pictures for people: overlays, contact sheets, plots and the live preview."""
