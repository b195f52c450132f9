"""The one resampling driver: learners, schedulers, workers and checkpoints."""
