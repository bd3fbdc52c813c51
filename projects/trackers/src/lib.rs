//! Reads the tasks of other trackers.
