//! The machine's TCP servers.

use std::collections::BTreeSet;
use std::fs;

const LISTENING: &str = "0A";

/// Each listening socket as its port and its inode.
pub(crate) fn listeners() -> BTreeSet<(u16, u64)> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(fs::read_to_string);
    let listener = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let [_, address, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else { return None };
        Some((u16::from_str_radix(address.rsplit(':').next()?, 16).ok()?, inode.parse().ok()?))
    };
    tables.iter().flatten().flat_map(|table| table.lines()).filter_map(listener).collect()
}
