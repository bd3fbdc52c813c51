use super::*;

#[test]
fn the_innermost_and_latest_mount_decides() {
    let mounts = "/dev/vda / ext4 rw 0 0\n\
                      systemd-1 /my\\040home autofs rw 0 0\n\
                      files:/export /my\\040home nfs4 rw 0 0\n\
                      /dev/vdb /my\\040home/fast xfs rw 0 0\n";
    let kinds = ["/my home/state", "/my home/fast/state", "/my homework"]
        .map(|path| file_system_of(Path::new(path), mounts).unwrap());
    assert_eq!(kinds, ["nfs4", "xfs", "ext4"]);
}
