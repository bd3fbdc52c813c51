//! The web pages on which people follow and review the work.
