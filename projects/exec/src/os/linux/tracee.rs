//! Looking into a thread that waits in a system call.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};

/// The kernel's own limits.
const LONGEST_PATH: usize = 4096;
const MOST_LINKS: u32 = 40;

/// Yama can forbid reading the memory even of one's own children.
pub fn is_forbidden() -> bool {
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    match scope.trim() {
        "2" => !rustix::process::geteuid().is_root(),
        other => other == "3",
    }
}

/// A thread of a program in the sandbox.
pub struct Tracee {
    /// Its folder in `/proc`.
    folder: PathBuf,
}

impl Tracee {
    pub fn new(thread: u32) -> Self {
        Self { folder: format!("/proc/{thread}").into() }
    }

    /// Up to `length` bytes of its memory. There are fewer where that ends.
    pub fn read(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let read = File::open(self.folder.join("mem"))?.read_at(&mut bytes, address)?;
        bytes.truncate(read);
        Ok(bytes)
    }

    /// The path that a C string at `address` holds. A null pointer gives an empty one.
    pub fn read_path(&self, address: u64) -> io::Result<PathBuf> {
        let bytes = if address == 0 { Vec::new() } else { self.read(address, LONGEST_PATH)? };
        Ok(path_in(&bytes).to_owned())
    }

    /// What `descriptor` is open on. For a pipe or a socket, that is no absolute path.
    pub fn file_of(&self, descriptor: i32) -> io::Result<PathBuf> {
        fs::read_link(self.link_of(descriptor))
    }

    /// The real path of what the thread would find at `path`, from the folder `descriptor`.
    pub fn resolve(&self, descriptor: i32, path: &Path, follows: bool) -> io::Result<PathBuf> {
        let mut found = if path.is_absolute() { PathBuf::new() } else { self.file_of(descriptor)? };
        self.walk(&mut found, path, follows, &mut 0)?;
        Ok(found)
    }

    pub fn is_tcp(&self, descriptor: i32) -> bool {
        let mut name = [0; 32];
        rustix::fs::getxattr(self.link_of(descriptor), "system.sockprotoname", &mut name).is_ok()
            && name.starts_with(b"TCP")
    }

    /// The flags that `descriptor` is open with, `O_CLOEXEC` included.
    pub fn flags_of(&self, descriptor: i32) -> Option<i32> {
        let info = fs::read_to_string(self.folder.join(format!("fdinfo/{descriptor}"))).ok()?;
        let octal = info.lines().find_map(|line| line.strip_prefix("flags:"))?;
        i32::from_str_radix(octal.trim(), 8).ok()
    }

    /// `None` once it has ended.
    pub fn parent(&self) -> Option<u32> {
        let status = fs::read(self.folder.join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    }

    /// Unlike `canonicalize`, this follows a link to what does not exist yet, and takes
    /// `/proc/self` to mean the tracee.
    fn walk(
        &self,
        at: &mut PathBuf,
        path: &Path,
        follows: bool,
        links: &mut u32,
    ) -> io::Result<()> {
        let follows = follows || path.as_os_str().as_bytes().ends_with(b"/");
        let mut parts = path.components().peekable();
        while let Some(part) = parts.next() {
            if part == Component::ParentDir {
                at.pop();
                continue;
            }
            at.push(part);
            if at == Path::new("/proc/self") || at == Path::new("/proc/thread-self") {
                at.clone_from(&self.folder);
            } else if (follows || parts.peek().is_some())
                && let Ok(target) = fs::read_link(&*at)
            {
                *links += 1;
                if *links > MOST_LINKS {
                    return Err(io::Error::from_raw_os_error(libc::ELOOP));
                }
                at.pop();
                self.walk(at, &target, true, links)?;
            }
        }
        Ok(())
    }

    fn link_of(&self, descriptor: i32) -> PathBuf {
        match descriptor {
            libc::AT_FDCWD => self.folder.join("cwd"),
            _ => self.folder.join(format!("fd/{descriptor}")),
        }
    }
}

/// The path in `bytes`, up to the first NUL.
pub fn path_in(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes.split(|byte| *byte == 0).next().unwrap_or_default()))
}
