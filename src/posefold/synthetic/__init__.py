"""Generated objects, backgrounds and scenes, whose true poses are known exactly."""
