//! Reading, replacing and locking files.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use crate::error::{Context, Error, Result};
use crate::text;

/// The bytes of `path`, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    absent_as_none(fs::read(path)).cannot("read", path)
}

/// The [plain](text::plain) text of a file that a person typed, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    // Imported files can be huge, so avoid a copy where nothing would change.
    let is_plain = |saved: &str| !saved.contains(['\r', '\u{feff}']);
    Ok(read_as_saved(path)?.map(|saved| if is_plain(&saved) { saved } else { text::plain(&saved) }))
}

/// As [`read_text`], but with its byte-order mark and line endings, for code that writes it back.
pub fn read_as_saved(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = read(path)? else { return Ok(None) };
    String::from_utf8(bytes).map(Some).map_err(|error| {
        let line = text::line_at(&text::decode(error.as_bytes()), error.utf8_error().valid_up_to());
        Error::config_invalid(path, line, "the text is not UTF-8. Save the file as UTF-8.")
    })
}

/// Replaces `path` in one step, so that a reader sees the old bytes or the new and never a part.
/// Makes missing directories, keeps the file's permissions and writes through a symlink.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(&resolve(path), bytes.as_ref(), false).cannot("write", path)
}

/// As [`write()`], and the bytes are on the disk when it returns. For state, which has no other copy.
pub fn write_durably(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(&resolve(path), bytes.as_ref(), true).cannot("write", path)
}

/// Removes a file, or a whole directory whatever the permissions in it. Its absence is no error.
pub fn remove(path: &Path) -> Result<()> {
    let removed = fs::symlink_metadata(path)
        .and_then(|found| if found.is_dir() { remove_dir(path) } else { fs::remove_file(path) });
    absent_as_none(removed).map(drop).cannot("remove", path)
}

/// Removes a directory, whatever the permissions in it. No symlink is followed.
pub fn remove_dir(dir: &Path) -> io::Result<()> {
    fs::remove_dir_all(dir).or_else(|_| make_writable(dir).and_then(|()| fs::remove_dir_all(dir)))
}

fn make_writable(path: &Path) -> io::Result<()> {
    if !fs::symlink_metadata(path)?.is_dir() {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(0o700))?;
    fs::read_dir(path)?.try_for_each(|entry| make_writable(&entry?.path()))
}

/// Makes `dir`, with a `.gitignore` that hides it and all it holds from git.
pub fn create_ignored_dir(dir: &Path) -> Result<()> {
    let ignore = dir.join(".gitignore");
    if ignore.exists() { Ok(()) } else { write(&ignore, "*\n") }
}

/// `path` with symlinks and `..` resolved as far as it exists. The rest is appended as written.
pub fn resolve(path: &Path) -> PathBuf {
    if let Ok(real) = fs::canonicalize(path) {
        return real;
    }
    let mut parts = path.components();
    match parts.next_back() {
        Some(Component::Normal(name)) => resolve(parts.as_path()).join(name),
        Some(Component::ParentDir) => {
            let mut parent = resolve(parts.as_path());
            parent.pop();
            parent
        }
        _ => path.to_owned(),
    }
}

/// A lock that other processes respect. It ends when dropped, or with its process.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Waits for the lock on `path`, which is created if need be.
    pub fn acquire(path: &Path) -> Result<Self> {
        let file = open_lock(path)?;
        file.lock().cannot("lock", path)?;
        Ok(Self(file))
    }

    /// Takes the lock on `path` if nobody holds it.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        Self::attempt(path, File::try_lock)
    }

    /// Takes the lock on `path` in shared mode, unless someone holds it exclusively.
    pub fn try_share(path: &Path) -> Result<Option<Self>> {
        Self::attempt(path, File::try_lock_shared)
    }

    fn attempt(
        path: &Path,
        lock: fn(&File) -> Result<(), fs::TryLockError>,
    ) -> Result<Option<Self>> {
        let file = open_lock(path)?;
        match lock(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(cause)) => Err(cause).cannot("lock", path),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while another thread's half-started child shares the descriptor.
        let _ = self.0.unlock();
    }
}

/// A directory is locked as it is, which leaves no lock file behind in the user's tree.
fn open_lock(path: &Path) -> Result<File> {
    if path.is_dir() {
        return File::open(path).cannot("lock", path);
    }
    fs::create_dir_all(parent(path))
        .and_then(|()| File::options().create(true).append(true).open(path))
        .cannot("lock", path)
}

fn replace(path: &Path, bytes: &[u8], durable: bool) -> io::Result<()> {
    let dir = parent(path);
    fs::create_dir_all(dir)?;
    let mut draft = tempfile::Builder::new()
        .prefix(".whetstone-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(dir)?;
    if let Ok(old) = fs::metadata(path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(bytes)?;
    if durable {
        draft.as_file().sync_all()?;
    }
    draft.persist(path)?;
    if durable { File::open(dir)?.sync_all() } else { Ok(()) }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn absent_as_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
