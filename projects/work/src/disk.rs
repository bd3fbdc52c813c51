//! Noticing a full disk, on which an agent's edits and a change's checks fail through no fault of theirs.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use whetstone_core::{Code, Error, Result};

/// A disk that cannot take this much counts as full.
const PROBE_BYTES: usize = 1 << 20;

/// Fails if the disk that holds `folder` is full. It tries a write, since a quota does not show in
/// the free space.
pub fn require_room(folder: &Path) -> Result<()> {
    let probe = folder.join(format!(".probe-{}", uuid::Uuid::new_v4().simple()));
    let written = fs::write(&probe, vec![1; PROBE_BYTES]);
    let _ = fs::remove_file(&probe);
    if let Err(ErrorKind::StorageFull | ErrorKind::QuotaExceeded) = written.map_err(|it| it.kind())
    {
        let message = format!(
            "The disk that holds {} is full. Free some space, then run `whetstone work` again.",
            folder.display()
        );
        return Err(Error::new(Code::IoError, message));
    }
    Ok(())
}
