//! The system calls that name files, and which of their arguments do.

use libc::c_long;

use crate::os::call::FileUse::{self, Alter, Replace, Write};
use Links::{Followed, FollowedUnless, Kept};
use Target::{At, Descriptor, Path};

/// How a call names a file. The numbers are those of its arguments.
#[derive(Clone, Copy)]
pub enum Target {
    Path(usize),
    /// A folder's descriptor, and in the next argument a path from there.
    At(usize),
    Descriptor(usize),
}

/// What a call does if its path ends in a symlink.
#[derive(Clone, Copy)]
pub enum Links {
    Followed,
    Kept,
    /// Followed, unless this argument has `AT_SYMLINK_NOFOLLOW`.
    FollowedUnless(usize),
}

pub type FileCall = (c_long, FileUse, &'static [Target], Links);

const COMMON: &[FileCall] = &[
    (libc::SYS_fchmod, Alter, &[Descriptor(0)], Followed),
    (libc::SYS_fchmodat, Alter, &[At(0)], Followed),
    (libc::SYS_fchmodat2, Alter, &[At(0)], FollowedUnless(3)),
    (libc::SYS_fchown, Alter, &[Descriptor(0)], Followed),
    (libc::SYS_fchownat, Alter, &[At(0)], FollowedUnless(4)),
    (libc::SYS_utimensat, Alter, &[At(0)], FollowedUnless(3)),
    (libc::SYS_setxattr, Alter, &[Path(0)], Followed),
    (libc::SYS_lsetxattr, Alter, &[Path(0)], Kept),
    (libc::SYS_fsetxattr, Alter, &[Descriptor(0)], Followed),
    (libc::SYS_removexattr, Alter, &[Path(0)], Followed),
    (libc::SYS_lremovexattr, Alter, &[Path(0)], Kept),
    (libc::SYS_fremovexattr, Alter, &[Descriptor(0)], Followed),
    (libc::SYS_truncate, Write, &[Path(0)], Followed),
    (libc::SYS_mkdirat, Write, &[At(0)], Kept),
    (libc::SYS_mknodat, Write, &[At(0)], Kept),
    (libc::SYS_symlinkat, Replace, &[At(1)], Kept),
    (libc::SYS_unlinkat, Replace, &[At(0)], Kept),
    (libc::SYS_linkat, Replace, &[At(0), At(2)], Followed),
    (RENAMEAT, Replace, &[At(0), At(2)], Kept),
    (libc::SYS_renameat2, Replace, &[At(0), At(2)], Kept),
];

#[cfg(target_arch = "x86_64")]
const OLDER: &[FileCall] = &[
    (libc::SYS_chmod, Alter, &[Path(0)], Followed),
    (libc::SYS_chown, Alter, &[Path(0)], Followed),
    (libc::SYS_lchown, Alter, &[Path(0)], Kept),
    (libc::SYS_utime, Alter, &[Path(0)], Followed),
    (libc::SYS_utimes, Alter, &[Path(0)], Followed),
    (libc::SYS_futimesat, Alter, &[At(0)], Followed),
    (libc::SYS_creat, Write, &[Path(0)], Followed),
    (libc::SYS_mkdir, Write, &[Path(0)], Kept),
    (libc::SYS_mknod, Write, &[Path(0)], Kept),
    (libc::SYS_symlink, Replace, &[Path(1)], Kept),
    (libc::SYS_unlink, Replace, &[Path(0)], Kept),
    (libc::SYS_rmdir, Replace, &[Path(0)], Kept),
    (libc::SYS_link, Replace, &[Path(0), Path(1)], Kept),
    (libc::SYS_rename, Replace, &[Path(0), Path(1)], Kept),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[FileCall] = &[];

/// `libc` has no name for it on Arm.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// The calls that open a file, each with the argument that has its flags.
pub const OPENS: &[(c_long, Target, usize)] = &[
    (libc::SYS_openat, At(0), 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Path(0), 1),
];

/// The flags with which `open` can change a file.
pub const WRITING: u32 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;

/// The calls whose first argument is a process to signal. Threads use `tgkill` all the time.
pub const SIGNALS: [c_long; 4] =
    [libc::SYS_kill, libc::SYS_tkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];

/// Calls that would get around the others, or read the user's keyring. Programs expect that a kernel
/// may lack them. The numbers are `setxattrat`, `removexattrat` and `file_setattr`.
pub const WITHHELD: [c_long; 7] = [
    libc::SYS_io_uring_setup,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    463,
    466,
    469,
];

pub fn file_calls() -> impl Iterator<Item = &'static FileCall> {
    COMMON.iter().chain(OLDER)
}
