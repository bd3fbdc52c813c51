//! What Whetstone knows about each programming language and its tools.
