"""Cues: functions from an image, or from network outputs, to ``Evidence``. One cue per file."""
