//! No code, only the features that the workspace turns on in its dependencies.
//!
//! A project that a test generates depends on this, and so finds those dependencies built.
