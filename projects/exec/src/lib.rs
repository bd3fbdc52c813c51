//! Child processes. Each runs under a keeper that ends its whole tree, and may be sandboxed.

pub mod process;
pub mod sandbox;

mod os;

/// Variables by which a calling git (a hook, an alias) would point a child at another repository.
pub const GIT_REDIRECTS: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
];
