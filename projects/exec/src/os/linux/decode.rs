//! From a system call's number and arguments to what it would do.

use std::io;
use std::iter::successors;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use libc::{c_long, seccomp_data};

use super::syscalls::{self, Links, OPENS, Target, WRITING};
use super::tracee::{Tracee, path_in};
use crate::os::call::{Address, Call, FileUse};

/// The most messages that one `sendmmsg` sends.
const MOST_MESSAGES: u64 = 1024;

/// `None` for a call that stays within the sandbox under `keeper`.
pub fn decode(tracee: &Tracee, data: &seccomp_data, keeper: u32) -> io::Result<Option<Call>> {
    let (number, args) = (c_long::from(data.nr), &data.args);
    if let Some(&(_, target, flags)) = OPENS.iter().find(|(call, ..)| *call == number) {
        let what = if args[flags] as u32 & WRITING == 0 { FileUse::Read } else { FileUse::Write };
        return files(tracee, args, what, &[target], Links::Followed);
    }
    if let Some(&(_, what, targets, links)) = syscalls::file_calls().find(|it| it.0 == number) {
        return files(tracee, args, what, targets, links);
    }
    Ok(Some(match number {
        libc::SYS_bind => Call::Bind(address(tracee, args[1], args[2])?),
        libc::SYS_connect => Call::Connect {
            to: address(tracee, args[1], args[2])?,
            is_tcp: tracee.is_tcp(args[0] as i32),
        },
        libc::SYS_sendto => Call::Send(vec![address(tracee, args[4], args[5])?]),
        libc::SYS_sendmsg => Call::Send(recipients(tracee, args[1], 1)?),
        libc::SYS_sendmmsg => Call::Send(recipients(tracee, args[1], args[2] as u32 as u64)?),
        // The rest are signals.
        _ if is_in_tree(args[0] as i32, keeper) => return Ok(None),
        _ => Call::SignalStranger,
    }))
}

fn files(
    tracee: &Tracee,
    args: &[u64; 6],
    what: FileUse,
    targets: &[Target],
    links: Links,
) -> io::Result<Option<Call>> {
    let follows = match links {
        Links::Followed => true,
        Links::Kept => false,
        Links::FollowedUnless(flags) => args[flags] as i32 & libc::AT_SYMLINK_NOFOLLOW == 0,
    };
    let named = |from: i32, path: u64| tracee.resolve(from, &tracee.read_path(path)?, follows);
    let find = |target: &Target| match *target {
        Target::Path(path) => named(libc::AT_FDCWD, args[path]),
        Target::At(folder) => named(args[folder] as i32, args[folder + 1]),
        Target::Descriptor(file) => tracee.file_of(args[file] as i32),
    };
    let mut paths: Vec<PathBuf> = targets.iter().map(find).collect::<Result<_, _>>()?;
    // Pipes, sockets and files in memory belong to nobody else.
    paths.retain(|path| path.is_absolute() && !path.to_string_lossy().starts_with("/memfd:"));
    Ok(Some(Call::Files(what, paths)))
}

/// The addresses of `count` messages, which begin as `struct msghdr` does.
fn recipients(tracee: &Tracee, messages: u64, count: u64) -> io::Result<Vec<Address>> {
    let recipient = |index: u64| {
        let header = tracee.read(messages + index * size_of::<libc::mmsghdr>() as u64, 12)?;
        let name = u64::from_ne_bytes(field(&header, 0)?);
        address(tracee, name, u32::from_ne_bytes(field(&header, 8)?).into())
    };
    (0..count.min(MOST_MESSAGES)).map(recipient).collect()
}

/// Reads a `struct sockaddr`.
fn address(tracee: &Tracee, pointer: u64, length: u64) -> io::Result<Address> {
    let length = (length as u32 as usize).min(size_of::<libc::sockaddr_storage>());
    if pointer == 0 || length == 0 {
        return Ok(Address::Kernel);
    }
    let bytes = tracee.read(pointer, length)?;
    let at = |ip: IpAddr| -> io::Result<_> {
        Ok(Address::Ip(SocketAddr::new(ip, u16::from_be_bytes(field(&bytes, 2)?))))
    };
    match (i32::from(u16::from_ne_bytes(field(&bytes, 0)?)), &bytes[2..]) {
        (libc::AF_INET, _) => at(field::<4>(&bytes, 4)?.into()),
        (libc::AF_INET6, _) => at(field::<16>(&bytes, 8)?.into()),
        (libc::AF_UNSPEC | libc::AF_NETLINK, _) | (libc::AF_UNIX, []) => Ok(Address::Kernel),
        (libc::AF_UNIX, [0, name @ ..]) => Ok(Address::Abstract(name.to_owned())),
        (libc::AF_UNIX, path) => {
            tracee.resolve(libc::AT_FDCWD, path_in(path), true).map(Address::Path)
        }
        _ => Ok(Address::Other),
    }
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> io::Result<[u8; N]> {
    let field = bytes.get(offset..).and_then(<[u8]>::first_chunk);
    field.copied().ok_or_else(|| io::Error::from_raw_os_error(libc::EINVAL))
}

/// Whether the process, or the group if `id` is negative, descends from `keeper` or is gone.
fn is_in_tree(id: i32, keeper: u32) -> bool {
    let parent_of = |process: &u32| Tracee::new(*process).parent();
    let mut ancestors = successors(parent_of(&id.unsigned_abs()), parent_of).peekable();
    ancestors.peek().is_none() || ancestors.any(|ancestor| ancestor == keeper)
}
