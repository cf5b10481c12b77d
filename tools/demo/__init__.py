"""Trains, exports and scores the small BEVDet behind `--weights demo`."""
